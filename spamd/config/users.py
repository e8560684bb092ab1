"""The `[users]` section: the site's domains and mailboxes."""

from functools import cached_property
from typing import Annotated

from pydantic import (
    BeforeValidator,
    Field,
)

from spamd.config.values import Domain, Section, UserPath, split_list


class Users(Section):
    default_domain: Domain = Field("", description="Added to a login or address that has no domain.")
    domains: Annotated[tuple[Domain, ...], BeforeValidator(split_list)] = Field(
        (),
        description="The site's other domains. Forgeries of these are caught; only they get digests.",
    )
    delimiter: str = Field("+", description="Any of these characters starts an address's plus-tag.")
    alias_file: UserPath | None = Field(None, description="Lines of `alias mailbox`.")

    @cached_property
    def all_domains(self) -> frozenset[str]:
        return frozenset(filter(None, (self.default_domain, *self.domains)))
