# From the project's root: docker build -f docker/Dockerfile -t spamd .
FROM python:3.11-slim-bookworm AS build
COPY requirements.lock /source/
RUN python -m venv /opt/spamd && /opt/spamd/bin/pip install --no-cache-dir -r /source/requirements.lock
COPY . /source
RUN /opt/spamd/bin/pip install --no-cache-dir --no-deps /source

FROM python:3.11-slim-bookworm
RUN useradd --uid 10783 --user-group --home-dir /var/lib/spamd --shell /usr/sbin/nologin spamd-filter \
    && install -d -m 700 -o spamd-filter -g spamd-filter /var/lib/spamd \
    && install -d -m 755 -o spamd-filter -g spamd-filter /var/spool/spamd-filter
COPY --from=build /opt/spamd /opt/spamd
# Mail is still refused from outside the container until SPAMD_TRUSTED_NETWORKS names the mail server.
ENV PATH=/opt/spamd/bin:$PATH \
    SPAMD_STATE_DIR=/var/lib/spamd \
    SPAMD_MILTER__LISTEN=0.0.0.0:10028 \
    SPAMD_SPAMC__LISTEN=0.0.0.0:10783 \
    SPAMD_WEB__LISTEN=0.0.0.0:8783
USER 10783:10783
VOLUME /var/lib/spamd
EXPOSE 8783 10028 10783
# A node that has no model yet builds one before it listens.
HEALTHCHECK --timeout=15s --start-period=5m \
    CMD ["python", "-c", "import http.client as h; c = h.HTTPConnection('127.0.0.1', 8783); c.request('GET', '/health'); raise SystemExit(c.getresponse().status != 200)"]
ENTRYPOINT ["spamd"]
CMD ["serve"]
