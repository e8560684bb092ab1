"""What every request passes before any route sees it, so that a new route is closed by default.

The secret travels in a page's path or in the Authorization header, never in a cookie. A browser
therefore adds nothing to another site's request; such requests are refused all the same.
"""

from urllib.parse import urlsplit

from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from spamd import SpamdError
from spamd.admin.links import ADMIN, PAGES, Keys, Visitor
from spamd.config import Settings
from spamd.web.errors import DeadLink, error_response
from spamd.web.front import FRONT
from spamd.web.monitoring import HEALTH
from spamd.web.rendering import CONTENT_POLICY

FORM_BYTES = 2**18
_TAKE_A_MESSAGE = ("/check", "/mark", "/explain")
_HEADERS = [
    (b"content-security-policy", CONTENT_POLICY.encode()),
    (b"referrer-policy", b"strict-origin"),  # never the path; with no-referrer, forms would send Origin: null
    (b"cache-control", b"no-store"),
    (b"x-content-type-options", b"nosniff"),
    (b"x-frame-options", b"DENY"),
    (b"x-robots-tag", b"noindex, nofollow"),
]


class Guard:
    def __init__(self, app: ASGIApp, keys: Keys, settings: Settings) -> None:
        self._app, self._keys, self._settings = app, keys, settings

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = [*message["headers"], *_HEADERS]
            await send(message)

        request = Request(scope)
        try:
            if scope["path"] not in (HEALTH, FRONT):
                request.state.visitor = await self._identify(request)
            self._refuse_other_sites(request)
            receive = self._limited(request, receive)
        except (HTTPException, SpamdError) as error:
            await error_response(request, error)(scope, receive, send_with_headers)
        else:
            await self._app(scope, receive, send_with_headers)

    async def _identify(self, request: Request) -> Visitor:
        path = request.scope["path"]
        if path.startswith(PAGES):
            if visitor := await run_in_threadpool(self._keys.by_link, path.split("/")[2]):
                return visitor
            raise DeadLink(403)
        scheme, _, token = request.headers.get("authorization", "").partition(" ")
        if scheme.lower() == "bearer" and (token := token.strip()):
            if self._keys.is_admins(token):
                return ADMIN
            if visitor := await run_in_threadpool(self._keys.by_token, token):
                return visitor
        raise HTTPException(
            401,
            "This needs the link from a digest or from `spamd link`, "
            "or the header `Authorization: Bearer TOKEN` with the token from `spamd token`.",
            {"WWW-Authenticate": "Bearer"},
        )

    def _refuse_other_sites(self, request: Request) -> None:
        if request.method in ("GET", "HEAD"):
            return
        headers = request.headers
        if "sec-fetch-site" in headers:
            is_ours = headers["sec-fetch-site"] in ("same-origin", "none")
        else:  # over plain HTTP browsers send only Origin, and other clients send neither
            hosts = {headers.get("host"), urlsplit(self._settings.web.url).netloc} - {""}
            is_ours = "origin" not in headers or headers["origin"].partition("://")[2] in hosts
        if not is_ours:
            raise HTTPException(403, "This request came from another site, so nothing was changed.")

    def _limited(self, request: Request, receive: Receive) -> Receive:
        takes_a_message = request.scope["path"].endswith(_TAKE_A_MESSAGE)
        left = limit = self._settings.limits.message_bytes if takes_a_message else FORM_BYTES
        too_large = HTTPException(413, f"That is larger than the limit of {limit:,} bytes.")
        if int(request.headers.get("content-length", 0)) > limit:
            raise too_large

        async def receive_within_limit() -> Message:
            nonlocal left
            message = await receive()
            left -= len(message.get("body", b""))
            if left < 0:
                raise too_large
            return message

        return receive_within_limit
