"""The front page, which needs no secret and offers to mail a link. An expired link shows it too."""

from collections.abc import Mapping
from typing import Annotated

from fastapi import APIRouter, Form, Request
from fastapi.responses import HTMLResponse, RedirectResponse, Response

from spamd import SpamdError
from spamd.admin import mailed_links
from spamd.mail.addresses import MAX_CHARS, read_mailbox
from spamd.mailboxes import one_user
from spamd.web.rendering import render

FRONT = "/"

router = APIRouter(include_in_schema=False)


@router.api_route(FRONT, methods=["GET", "HEAD"])
async def front(request: Request, done: str = "") -> Response:
    return show(request, is_asked=done == "asked")


@router.post(FRONT)
def ask_for_link(request: Request, address: Annotated[str, Form()] = "") -> Response:
    mailer = request.app.state.mailer
    if not mailer.is_on:
        return show(request, 503)
    try:
        user = _user_in(address, request.app.state.site.settings.users.default_domain)
    except SpamdError:
        return show(request, 422, address=address, mistake="Give one mail address, such as ann@example.org.")
    if not mailer.ask(user):
        mistake = "Too many links are being asked for, so none was sent. Please try again in a minute."
        return show(request, 429, {"Retry-After": "60"}, address=address, mistake=mistake)
    return RedirectResponse("?done=asked", 303)


def show(
    request: Request, status: int = 200, headers: Mapping[str, str] | None = None, **values: object
) -> Response:
    """At any path. The form names the front page relatively, so that it works under a proxy's prefix."""
    settings = request.app.state.site.settings
    domains = settings.users.default_domain, *settings.users.domains
    depth = (request.scope.get("raw_path") or request.scope["path"].encode()).count(b"/") - 1
    usual = {
        "visitor": None,
        "is_asked": False,
        "is_expired": False,
        "changed_nothing": False,
        "address": "",
        "mistake": "",
        "can_mail": request.app.state.mailer.is_on,
        "limits": mailed_links,
        "postmaster": next((f"postmaster@{domain}" for domain in domains if domain), ""),
        "front": "" if request.scope["path"] == FRONT else "../" * depth or "./",
    }
    return HTMLResponse(render("front.html", **usual | values), status, headers)


def _user_in(text: str, default_domain: str) -> str:
    """An address, with or without a name; or a login, where that names a mailbox."""
    user = read_mailbox(text.strip()).address if "<" in text else text.strip()
    if len(user) > MAX_CHARS or not user.isprintable() or not ("@" in user or default_domain):
        raise SpamdError("not an address")
    return one_user(user)
