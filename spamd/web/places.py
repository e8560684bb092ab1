"""The list that a visitor came from. It travels with each link and form, so that a click leads back to it."""

from typing import Literal

from fastapi import Response
from pydantic import BaseModel, Field

from spamd.admin.history import NEWEST
from spamd.admin.terms import QUERY_CHARS
from spamd.web.pages import see

Back = Literal["held", "hidden", "campaigns", "history"]


class Place(BaseModel):
    back: Back = "held"
    page: int = Field(1, ge=1, le=10**6)
    # A search, and how far it has gone.
    q: str = Field("", max_length=QUERY_CHARS)
    user: str = Field("", max_length=QUERY_CHARS)
    before: int = Field(NEWEST, ge=0, le=NEWEST)

    def for_page(self) -> dict[str, object]:
        """What the templates know it by."""
        return {"back": self.back, "page": self.page, "search": self._unless_default("q", "user", "before")}

    def see(self, done: str, **more: object) -> Response:
        return see(self.back, done, **self._unless_default("page", "q", "user", "before"), **more)

    def _unless_default(self, *names: str) -> dict[str, object]:
        return self.model_dump(include={*names}, exclude_defaults=True)
