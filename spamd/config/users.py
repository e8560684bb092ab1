"""The `[users]` section: the site's domains and mailboxes."""

import os
import tomllib
from functools import cached_property
from typing import Annotated

from pydantic import BeforeValidator, Field

from spamd import SpamdError
from spamd.config.values import Domain, Section, UserPath, split_list
from spamd.files import read_lines

ROLES = "abuse accounts admin billing contact help hostmaster info jobs office postmaster sales support team"
POSTFIX_FILE = "postfix.addresses"
POSTFIX_KINDS = "postfix delimiter origin domain mailbox alias host day watched unwatched"


def _pairs(value: object) -> object:
    """Of a table, since settings are hashed. In the environment it is written `{"a@example.org" = "b"}`."""
    table = tomllib.loads(f"table = {value}")["table"] if isinstance(value, str) else value or {}
    if not (isinstance(table, dict) and all(isinstance(one, str) for one in table.values())):
        raise ValueError('expected a table of lines such as "sales@example.org" = "ann@example.org"')
    return tuple(table.items())


Lines = dict[str, list[str]]  # of `postfix_file`, by their first word
Names = Annotated[tuple[str, ...], BeforeValidator(split_list)]


class Users(Section):
    default_domain: Domain = Field("", description="Added to a login or address that has no domain.")
    domains: Annotated[tuple[Domain, ...], BeforeValidator(split_list)] = Field(
        (),
        description="The site's other domains. Forgeries of these are caught; only they get digests.",
    )
    delimiter: str = Field(
        "+", description="Any of these characters starts an address's plus-tag. Unless set, Postfix's counts."
    )
    mailboxes: Names = Field(
        (), description="People's own mailboxes. Only these get digests. See [Mailboxes](mailboxes.md)."
    )
    mailbox_file: UserPath | None = Field(
        None, description="More of them, one a line, as `doveadm user '*'` prints them."
    )
    alias_file: UserPath | None = Field(
        None, description="Lines of `alias target, ...`. An alias of `@domain` is a catch-all."
    )
    postfix_file: UserPath | None = Field(
        None,
        description="Where `spamd setup postfix` keeps the domains, mailboxes and aliases that it takes from "
        "Postfix. Default: `postfix.addresses`, beside the configuration.",
    )
    shared: Names = Field(
        tuple(ROLES.split()),
        description="Mailboxes that several people read. A name with no domain counts in every domain.",
    )
    owners: Annotated[tuple[tuple[str, str], ...], BeforeValidator(_pairs)] = Field(
        (), description='Who gets the digests of a list or shared mailbox: `{"sales@example.org" = "ann"}`.'
    )

    @cached_property
    def all_domains(self) -> frozenset[str]:
        return self.domains_with(self.from_postfix)

    def whole(self, address: str) -> str:
        """With the domain that Postfix gives a bare name, if that is known."""
        origin = self.from_postfix.get("origin")
        return f"{address}@{origin[0]}" if origin and "@" not in address else address

    def domains_with(self, postfix: Lines) -> frozenset[str]:
        return frozenset(filter(None, (self.default_domain, *self.domains, *postfix.get("domain", ()))))

    @cached_property
    def from_postfix(self) -> Lines:
        found: Lines = {}
        if not (self.postfix_file and os.path.lexists(self.postfix_file)):
            return found
        try:
            for number, line in read_lines(self.postfix_file):
                kind, _, value = line.partition(" ")
                if kind not in POSTFIX_KINDS.split():
                    raise SpamdError(f"{self.postfix_file}, line {number}: cannot read {line[:100]!r}")
                found.setdefault(kind, []).append(value)
        except SpamdError as error:
            raise SpamdError(f"{error}; `spamd setup postfix --refresh` writes it") from None
        return found
