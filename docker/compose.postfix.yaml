# Postfix with spamd beside it. They share one network, so the mail listeners stay on loopback.
#   MAIL_DOMAIN=example.com NEXT_HOP=lmtp:inet:mailstore:24 docker compose -f docker/compose.postfix.yaml up
name: spamd-postfix

services:
  postfix:
    build: postfix
    environment:
      MAIL_DOMAIN: ${MAIL_DOMAIN:?the domain to take mail for}
      NEXT_HOP: ${NEXT_HOP:?a Postfix transport, such as lmtp:inet:mailstore:24}
    ports:
      - 127.0.0.1:2525:25
      - 127.0.0.1:8783:8783
    volumes:
      - queue:/var/spool/postfix
    restart: unless-stopped

  spamd:
    build:
      context: ..
      dockerfile: docker/Dockerfile
    network_mode: service:postfix
    environment:
      SPAMD_MILTER__LISTEN: 127.0.0.1:10028
      SPAMD_SPAMC__LISTEN: 127.0.0.1:10783
      SPAMD_RELAY: smtp://127.0.0.1:10026
      SPAMD_USERS__DEFAULT_DOMAIN: ${MAIL_DOMAIN}
    volumes:
      - state:/var/lib/spamd
    read_only: true
    tmpfs: [/tmp]
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    stop_grace_period: 30s
    restart: unless-stopped

volumes:
  queue:
  state:
