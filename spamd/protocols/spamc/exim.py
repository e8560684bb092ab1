"""What only Exim needs, in either of its dialects."""

from base64 import b64encode

from spamd.mail.envelope import Via
from spamd.mail.headers import RESULTS, RESULTS_FIELD, header_end
from spamd.mail.message import read_head
from spamd.mail.received import Kind, read_hops
from spamd.pipeline.scan import Report, Scan

MOST_KEPT_BYTES = 16 * 1024  # Exim reads 32 KB of a reply


def is_from_a_program(raw: bytes) -> bool:
    top = next(read_hops(read_head(raw)[1]), None)
    return top is not None and top.kind is Kind.LOCAL


def results_lines(scan: Scan) -> str:
    """For the report. They go before its `Message:`, so that a recipe which cuts there never sees them.

    Exim removes headers by name only. So if results are forged, `Keep:` has the others, to be put back.
    """
    if scan.evidence.envelope.via is not Via.EXIM:
        return ""
    stamp = scan.stamp(scan.mildest)
    if not (results := dict(stamp.add).get(RESULTS)):
        return ""
    lines = f"{RESULTS}: {results}\r\n"
    fields = [*RESULTS_FIELD.finditer(b"\n" + scan.raw[: header_end(scan.raw)])] if stamp.guarded_id else []
    others = [field[0] for field in fields if not stamp.is_forged(field[1])]
    if len(others) < len(fields):
        kept = b"".join(others)[1:]
        lines += f"Keep: {b64encode(kept if len(kept) <= MOST_KEPT_BYTES else b'').decode()}\r\n"
    return lines


def report_reply(report: Report) -> bytes:
    """For a user's mail to a report address. The action is all that tells Exim's rules whether it is safe."""
    action = "soft reject" if report.is_temporary else "reject" if report.refusal else "discard"
    return (
        "RSPAMD/1.3 0 EX_OK\r\nMetric: default; False; 0.00 / 5.00 / 0.0\r\n"
        f"Action: {action}\r\nMessage: {report.refusal or 'learned'}\r\n"
    ).encode()
