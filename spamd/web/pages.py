"""What all pages share. With the administrator's link, a mailbox's pages show every mailbox.

All lie side by side under the link, and name each other relatively, so they work under any `web.url`.
"""

from collections.abc import Callable, Mapping
from typing import Annotated, Any
from urllib.parse import urlencode

from fastapi import APIRouter, Depends, Query
from fastapi.responses import HTMLResponse, RedirectResponse, Response

from spamd.admin import history
from spamd.admin.links import PAGES
from spamd.templating import plural
from spamd.web.dependencies import TheSite, TheVisitor
from spamd.web.rendering import render

PAGE_ROWS = 50
PREFIX = PAGES + "{secret}"

router = APIRouter(include_in_schema=False)

Show = Callable[..., Response]
PageNumber = Annotated[int, Query(ge=1, le=10**6)]
Position = Annotated[int, Query(ge=0, le=history.NEWEST)]


def with_notices(notices: Mapping[str, str]) -> Any:
    """Makes a module's `Page`. In a notice, `{}` becomes "3 messages", and `{n}` the bare number.

    A notice comes as a code, so that nobody can put words on a page by making up an address.
    """

    async def prepare(site: TheSite, visitor: TheVisitor, done: str = "", n: int = 1) -> Show:
        n = min(max(n, 0), 10**6)
        notice = notices.get(done, "").format(plural(n, "message"), n=n)
        common = {"visitor": visitor, "settings": site.settings, "notice": notice}

        def show(template: str, /, status_code: int = 200, **values: object) -> Response:
            return HTMLResponse(render(template, **common | values), status_code)

        return show

    return Depends(prepare)


Page = Annotated[Show, with_notices({})]


def paged(page: int, total: int, rows: int) -> tuple[int, int]:
    """The nearest page that there is, and how many there are."""
    pages = max(-(-total // rows), 1)
    return min(page, pages), pages


def see(name: str, done: str, number: int = 1, /, **place: object) -> Response:
    """Goes to a page that shows the notice `done`. `place` is the rest of its query, such as `page=5`."""
    query = {key: value for key, value in place.items() if value not in (None, "")}
    return RedirectResponse(f"{name}?{urlencode(query | {'done': done, 'n': number}, doseq=True)}", 303)


@router.get(PREFIX + "/")
def start(visitor: TheVisitor) -> Response:
    return RedirectResponse("overview" if visitor.is_admin else "held", 303)
