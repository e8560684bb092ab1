"""What Postfix's access restrictions and content checks say that a recipe must respect."""

import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from spamd import SpamdError
from spamd.admin.postfix import Postfix, split_list
from spamd.files import read_text

CONTENT_CHECKS = ("header_checks", "mime_header_checks", "nested_header_checks", "body_checks")

_STAGES = ("client", "helo", "sender", "relay", "recipient", "data", "end_of_data")
_RESTRICTIONS = [f"smtpd_{stage}_restrictions" for stage in _STAGES]
_TAKES_MORE = re.compile(r"warn_if_reject|sleep|check_\w+|\w+_(rbl|rhsbl|dnswl|rhswl)_\w+")
_NO_WAY_IN = re.compile(r"(reject_|warn_if_|sleep|permit_(mynetworks|inet_interfaces|sasl_|tls_clientcerts))")
_ABOUT_RECIPIENTS = re.compile(
    r"check_recipient_access |\w+:|reject_un(listed|verified)_recipient$|permit(_auth_destination)?$"
)
_CIDR_KEY = re.compile(r"[!\s]*\S+")
# Such as /a/i or /a/!/b/, with any delimiter.
_REGEXP_KEY = re.compile(r"(?:[!\s]*([^\w\s!])(?>(?:\\.|(?!\1)[^\\])*)\1\w*(?=[!\s]))+?(?=\s)", re.DOTALL)

# The modes that each action does not go with. Postfix tells no milter what an access table said, so held mail
# and copies would escape it, and before a proxy it ignores these. A message has one next filter, and REDIRECT
# overrides that. After REDIRECT or PASS in a content check, Postfix calls no milter.
_IN_ACCESS = {
    "HOLD": ("milter", "proxy"),
    "FILTER": ("milter", "proxy", "content-filter"),
    "REDIRECT": ("milter", "proxy", "content-filter"),
    "DISCARD": ("proxy",),
    "BCC": ("proxy",),
}
_AFTER_MILTERS = {"FILTER": ("proxy", "content-filter")}
_IN_CHECKS = _AFTER_MILTERS | {"REDIRECT": ("milter", "content-filter"), "PASS": ("milter",)}


class Action(NamedTuple):
    table: str
    name: str
    filter: str  # the one that FILTER names
    spoilt_modes: tuple[str, ...]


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


def policy_services(settings: Mapping[str, str]) -> list[str]:
    rules = (rule for key in _RESTRICTIONS for rule in _rules(settings.get(key, "")))
    return [rule for rule in rules if rule.startswith("check_policy_service ")]


def actions(postfix: Postfix, settings: Mapping[str, str]) -> tuple[Action, ...]:
    """Those of an smtpd that some mode cannot keep. A table that cannot be listed is not known."""
    access = [*_RESTRICTIONS, *split_list(settings.get("smtpd_restriction_classes", ""))]
    checks = () if "no_header_body_checks" in settings.get("receive_override_options", "") else CONTENT_CHECKS
    kinds = (access, _IN_ACCESS), (checks, _IN_CHECKS), (["milter_header_checks"], _AFTER_MILTERS)
    found = set()
    for keys, spoilt in kinds:
        tables = {one.removeprefix("proxy:") for key in keys for one in split_list(settings.get(key, ""))}
        for table in tables:
            for answer in _answers(postfix, table):
                word, argument, *_ = [*answer.split(), "", ""]
                if (name := word.upper()) in spoilt:
                    found.add(Action(table, name, argument if name == "FILTER" else "", spoilt[name]))
    return tuple(sorted(found))


def _answers(postfix: Postfix, table: str) -> Iterator[str]:
    kind, _, name = table.partition(":")
    if kind == "static":
        yield _unbraced(name)
    elif kind in ("cidr", "pcre", "regexp"):
        pattern = _CIDR_KEY if kind == "cidr" else _REGEXP_KEY
        yield from (line[key.end() :] for line in _lines(name) if (key := pattern.match(line)))
    else:
        yield from (postfix.listing(table) or {}).values()


def _lines(name: str) -> list[str]:
    """Of a table that is a file or spelt out. One that starts with white space goes on with the last."""
    if name.startswith("{"):
        return [*map(_unbraced, split_list(_unbraced(name)))]
    try:
        return re.split(r"\n(?=\S)", re.sub(r"(?m)^\s*#.*\n", "", read_text(Path(name))))
    except SpamdError:
        return []


def _unbraced(text: str) -> str:
    return text.removeprefix("{").removesuffix("}").strip()


def _rules(text: str) -> Iterator[str]:
    """Each with its argument."""
    items = split_list(text)
    for item in items:
        words = [item]
        while _TAKES_MORE.fullmatch(words[-1]):
            words.append(next(items, ""))
        yield " ".join(words)
