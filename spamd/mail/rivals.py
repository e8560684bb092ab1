"""What another filter said of a message, by the headers that it left."""

import re
from typing import NamedTuple

from spamd.mail.mime import FieldReader

UNMARKED = "unmarked"  # Rspamd, for one, leaves no header on ham

_READER = FieldReader(
    "x-spamd-verdict",  # ours
    *("x-rspamd-action", "x-spamd-result", "x-spam"),
    "x-bogosity",
    *("x-spam-status", "x-spam-flag"),
)
# As spamd and its Exim recipe write it. SpamAssassin lists its tests in another way, or folds the line.
_OUR_STATUS = re.compile(r"(yes|no), score=\S+ required=5\.0( tests=\w+ autolearn=no version=[\w.+]+)?")
_RSPAMD_SPAM = ("add header", "rewrite subject", "reject", "quarantine", "discard")


class RivalVerdict(NamedTuple):
    filter: str
    spam: bool


def rival_verdict(head: str) -> RivalVerdict | None:
    fields = {name: value.lower() for name, value in _READER.first(head).items()}
    if "x-spamd-verdict" in fields:  # spamd writes SpamAssassin's headers too
        fields.pop("x-spam-flag", None)
        if _OUR_STATUS.fullmatch(fields.get("x-spam-status", "")):
            del fields["x-spam-status"]

    if action := fields.get("x-rspamd-action"):
        return RivalVerdict("Rspamd", action.replace("_", " ").startswith(_RSPAMD_SPAM))
    if fields.get("x-spam", "").startswith("yes"):
        return RivalVerdict("Rspamd", True)
    status = fields.get("x-spam-status") or fields.get("x-spam-flag", "")
    if result := fields.get("x-spamd-result"):  # it may say False of mail that was tagged and not rejected
        return RivalVerdict("Rspamd", result.startswith("default: true") or status.startswith("yes"))
    if bogosity := fields.get("x-bogosity"):
        return RivalVerdict("bogofilter", bogosity.startswith(("spam", "yes")))
    if status.startswith(("yes", "no")):
        return RivalVerdict("SpamAssassin", status.startswith("yes"))
    return None


def rivals_word(head: str) -> str:
    """Of live mail, for its decision. Any mark of spam counts, since the sender may add one of ham."""
    said = [one.spam for name, value in _READER.all(head) if (one := rival_verdict(f"{name}:{value}"))]
    return "spam" if any(said) else "ham" if said else UNMARKED
