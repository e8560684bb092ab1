"""The web process. It keeps no access log, since a page's path holds its secret."""

import socket
import threading
import time
from contextlib import suppress

import uvicorn
from fastapi import FastAPI

from spamd import SpamdError, __version__
from spamd.admin.links import Keys
from spamd.admin.mailed_links import LinkMailer
from spamd.pipeline.counters import Counters
from spamd.site import Site
from spamd.web import (
    admin,
    api,
    api_history,
    api_reports,
    choices,
    errors,
    explain,
    front,
    held,
    history,
    monitoring,
    pages,
    reports,
)
from spamd.web.guard import Guard

REFRESH_SECONDS = 1.0
GRACE_SECONDS = 3  # for requests in progress, when stopping


def create_app(site: Site, counters: Counters, keys: Keys) -> FastAPI:
    app = FastAPI(
        title="spamd",
        version=__version__,
        openapi_url="/api/openapi.json",
        docs_url=None,  # the viewers load their scripts from elsewhere
        redoc_url=None,
        redirect_slashes=False,
    )
    app.state.site, app.state.mailer = site, LinkMailer(site)
    for kind in errors.EXPECTED:
        app.add_exception_handler(kind, errors.error_response)
    app.add_middleware(Guard, keys=keys, settings=site.settings)
    app.include_router(monitoring.router(site, counters))
    for module in (
        front,
        api,
        api_history,
        api_reports,
        pages,
        held,
        history,
        explain,
        reports,
        choices,
        admin,
    ):
        app.include_router(module.router)
    return app


def run(site: Site, listening: socket.socket, counters: Counters) -> None:
    """Serves until SIGTERM."""
    keys = Keys(site)
    site.refresh()
    threading.Thread(target=_keep_fresh, args=(site, keys), daemon=True).start()
    config = uvicorn.Config(
        create_app(site, counters, keys),
        log_config=None,
        log_level="error",
        access_log=False,
        server_header=False,
        proxy_headers=False,
        lifespan="off",
        ws="none",
        timeout_graceful_shutdown=GRACE_SECONDS,
    )
    uvicorn.Server(config).run([listening])


def _keep_fresh(site: Site, keys: Keys) -> None:
    while True:
        with suppress(SpamdError, OSError):
            site.refresh()
            keys.refresh()
        time.sleep(REFRESH_SECONDS)
