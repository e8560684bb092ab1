"""What Postfix's access restrictions and content checks say that a recipe must respect."""

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path

from spamd import SpamdError
from spamd.admin.postfix import Postfix, split_list
from spamd.files import read_lines

CONTENT_CHECKS = ("header_checks", "mime_header_checks", "nested_header_checks", "body_checks")

_STAGES = ("client", "helo", "sender", "relay", "recipient", "data", "end_of_data")
_RESTRICTIONS = [f"smtpd_{stage}_restrictions" for stage in _STAGES]
_TAKES_MORE = re.compile(r"warn_if_reject|sleep|check_\w+|\w+_(rbl|rhsbl|dnswl|rhswl)_\w+")
_NO_WAY_IN = re.compile(r"(reject_|warn_if_|sleep|permit_(mynetworks|inet_interfaces|sasl_|tls_clientcerts))")
_ABOUT_RECIPIENTS = re.compile(
    r"check_recipient_access |\w+:|reject_un(listed|verified)_recipient$|permit(_auth_destination)?$"
)
_FILTER = re.compile(r"(?i)(?:^|[\s=:{])FILTER\s+([\w.-]+:[^\s,}]*)")


def gate(settings: Mapping[str, str]) -> list[str]:
    """The restrictions by which an smtpd turns every stranger away. Empty if it does not."""
    for key in _RESTRICTIONS:
        rules = [*_rules(settings.get(key, ""))]
        if "reject" in rules and all(map(_NO_WAY_IN.match, rules[: rules.index("reject")])):
            return rules
    return []


def recipient_checks(restrictions: str) -> Iterator[str]:
    """Those that ask about the recipient alone."""
    ends_a_list = False
    for rule in _rules(restrictions):
        if is_kept := bool(_ABOUT_RECIPIENTS.match(rule) or (rule == "reject" and ends_a_list)):
            yield rule
        if is_kept or not _NO_WAY_IN.match(rule):
            ends_a_list = is_kept


def filter_actions(postfix: Postfix, settings: Mapping[str, str]) -> dict[str, list[str]]:
    """The tables of an smtpd that can say FILTER, and where to. One that cannot be listed is not known."""
    classes = split_list(settings.get("smtpd_restriction_classes", ""))
    keys = [*_RESTRICTIONS, *classes, *CONTENT_CHECKS, "milter_header_checks"]
    tables = {one.removeprefix("proxy:") for key in keys for one in split_list(settings.get(key, ""))}
    found = {
        table: [target for answer in _answers(postfix, table) for target in _FILTER.findall(answer)]
        for table in sorted(tables)
    }
    return {table: targets for table, targets in found.items() if targets}


def _answers(postfix: Postfix, table: str) -> Iterator[str]:
    kind, _, name = table.partition(":")
    if kind == "static" or name.startswith("{"):
        yield name
    elif kind in ("cidr", "pcre", "regexp"):
        with suppress(SpamdError):
            yield from (line for _, line in read_lines(Path(name)))
    else:
        yield from (postfix.listing(table) or {}).values()


def _rules(text: str) -> Iterator[str]:
    """Each with its argument."""
    items = split_list(text)
    for item in items:
        words = [item]
        while _TAKES_MORE.fullmatch(words[-1]):
            words.append(next(items, ""))
        yield " ".join(words)
