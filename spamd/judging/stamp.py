"""The headers that state a verdict."""

from typing import NamedTuple

from spamd import __version__
from spamd.judging.verdict import HAM_ENDS_AT, Verdict
from spamd.mail.headers import edit_headers


class Stamp(NamedTuple):
    """The header edits for one copy of a message."""

    remove: tuple[str, ...]  # how the names of unwanted headers start, in lower case
    add: list[tuple[str, str]]

    def apply(self, raw: bytes) -> bytes:
        return edit_headers(raw, self.remove, self.add)


def make_stamp(verdict: Verdict, *, flagged: bool, decision_id: str, alongside: bool) -> Stamp:
    summary = f"{verdict.category}; probability={verdict.probability:.4f}; reason={verdict.reason}"
    add = [("X-Spamd-Verdict", f"{summary}; id={decision_id}")]
    if flagged:
        add.append(("X-Spam-Flag", "YES"))
    if alongside:
        return Stamp(("x-spamd-verdict",), add)
    status = (
        f"{'Yes' if flagged else 'No'}, score={verdict.points:.1f} required={HAM_ENDS_AT:.1f} "
        f"tests={rule_name(verdict)} autolearn=no version={__version__}"
    )
    add += [("X-Spam-Status", status), ("X-Spam-Level", "*" * min(int(verdict.points), 50))]
    return Stamp(("x-spamd-verdict", "x-spam-"), add)


def rule_name(verdict: Verdict) -> str:
    """The reason, spelt as SpamAssassin spells its rules."""
    return verdict.reason.upper().replace("-", "_")
