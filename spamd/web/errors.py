"""A failure becomes a page for a browser, and `{"detail": ...}` for anybody else."""

import logging

from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import HTMLResponse, JSONResponse, Response

from spamd import RelayError, SpamdError, StoreError
from spamd.admin.links import PAGES
from spamd.mail.text import printable
from spamd.quarantine.hold import NotHeld
from spamd.web import front
from spamd.web.rendering import render

EXPECTED = (ClientDisconnect, HTTPException, RequestValidationError, SpamdError)

log = logging.getLogger("spamd")


class DeadLink(HTTPException):
    """It has expired, was ended, or is not whole."""


def error_response(request: Request, error: Exception) -> Response:
    if isinstance(error, DeadLink):
        return front.show(request, 403, is_expired=True, changed_nothing=request.method == "POST")
    status, detail = describe(error)
    headers = getattr(error, "headers", None)
    path = request.scope["path"]
    is_page = path.startswith(PAGES)
    if is_page or "text/html" in request.headers.get("accept", ""):
        if status == 401:
            return front.show(request, status, headers)
        has_neighbours = is_page and path.count("/") == 3  # else the menu's relative links lead nowhere
        visitor = getattr(request.state, "visitor", None) if has_neighbours else None
        page = render("error.html", visitor=visitor, status=status, detail=detail)
        return HTMLResponse(page, status, headers)
    return JSONResponse({"detail": detail}, status, headers)


def describe(error: Exception) -> tuple[int, str]:
    """Faults of the site's own go to the log, since their words name its hosts and files."""
    if isinstance(error, HTTPException):
        return error.status_code, error.detail
    if isinstance(error, RequestValidationError):
        problems = (f"{'.'.join(map(str, each['loc'][1:]))}: {each['msg']}" for each in error.errors()[:5])
        return 422, printable("; ".join(problems), 1000)
    if isinstance(error, StoreError):
        log.error("a web request failed: %s", error)
        return 503, "The database is not available. Please try again later."
    if isinstance(error, RelayError):
        log.error("a release failed: %s", error)
        return 502, "The mail server did not take the message, so it stays held. Please try again later."
    return 404 if isinstance(error, NotHeld) else 422, printable(str(error), 1000)
