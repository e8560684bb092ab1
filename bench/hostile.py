"""Mail made to exhaust a filter, under a memory cap: python -m bench.hostile

Each of the daemon's processes may have 1 GB of address space (RLIMIT_AS), and the sum of their peak
resident sizes must stay under 1 GB too. There is one worker, so other mail has to get past each case.
"""

import base64
import gzip
import io
import re
import resource
import sys
import tarfile
import tempfile
import threading
import time
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import psutil
from PIL import Image

from tests.daemon.running import BOB, address, judged
from tests.mail.attachments import files
from tests.protocols.peers import MAIL, MilterPeer, Peer, SmtpPeer, exchange, spamc_request
from tests.support import Site, letter

CAP_BYTES = 10**9
LIMIT_SECONDS = 2.0
MB = 10**6


def message(content_type: str, body: bytes, headers: bytes = b"") -> bytes:
    head = f"From: ann@example.org\r\nSubject: Hello\r\nContent-Type: {content_type}\r\n".encode()
    return head + headers + b"\r\n" + body + b"\r\n"


def lines_of(line: bytes, size: int) -> bytes:
    return (line + b"\r\n") * (size // (len(line) + 2))


def messages() -> Iterator[tuple[str, bytes]]:
    words, multipart = letter(0, 11).encode(), "multipart/mixed; boundary=b0"
    yield "25 MB of text", message("text/plain", lines_of(words, 25 * MB))
    encoded = base64.encodebytes(lines_of(words, 18 * MB)).replace(b"\n", b"\r\n")
    yield "25 MB of base64 text", message("text/plain", encoded, b"Content-Transfer-Encoding: base64\r\n")
    yield "25 MB of empty lines", message("text/plain", lines_of(b"", 25 * MB))
    yield "10,000 parts", message(multipart, b"--b0\r\nContent-Type: text/plain\r\n\r\nword\r\n" * 10_000)
    nest = b"--b%d\r\nContent-Type: multipart/mixed; boundary=b%d\r\n\r\n"
    nested = b"".join(nest % (depth, depth + 1) for depth in range(1000))
    yield "1,000 nested parts", message(multipart, nested + b"--b1000\r\n\r\nword")
    yield "50,000 headers", message("text/plain", words, b"X-Spam-Flag: NO\r\nTo: a@example.com\r\n" * 25_000)
    subject = b"Subject: " + b"=?a " * (MB // 4) + b"\r\n"
    yield "1 MB of broken encoded words", subject + message("text/plain", words)
    yield "100,000 open div tags", message("text/html", lines_of(b"<div>" * 10, 520_000) + words)
    unclosed = b"".join(b"<b id=%d>\r\n" % number for number in range(4000)) + b"<p>word\r\n" * 4000
    yield "4,000 unclosed b tags", message("text/html", unclosed)
    rules = b"".join(b"p:nth-child(%d){color:red}\r\n" % number for number in range(170_000))
    yield "A 5 MB style sheet", message("text/html", b"<style>%b</style>" % rules + b"<p>word\r\n" * 5000)
    yield "25 MB of HTML", message("text/html", lines_of(b'<p><a href="//example.org">word</a>', 25 * MB))
    yield from attachments()


def attachments() -> Iterator[tuple[str, bytes]]:
    yield "20 PDFs that never finish", files.mail_with(*((f"{n}.pdf", files.slow_pdf(n)) for n in range(20)))
    yield "A zip of 2 GB of zeros, as a Word file", files.mail_with(("a.docx", zip_bomb()))
    zeros = gzip.compress(bytes(10 * MB))
    yield (
        "A tar.gz of 10 GB of zeros",
        files.mail_with(("a.tgz", gzip.compress(tar_header(10**10)) + zeros * 1000)),
    )
    yield "A PDF of 10,000 pages", files.mail_with(("a.pdf", files.pdf(pages=10_000)))
    for form in ("PNG", "JPEG"):
        picture = files.encoded(Image.new("L", (10_000, 10_000)), form)
        yield f"A {form} of 100 megapixels", files.mail_with(("a", picture))
    pdfs = [(f"{seed}.pdf", files.pdf(letter(seed), drawing=files.qr_drawing())) for seed in range(1000)]
    yield "1,000 PDFs with QR codes", files.mail_with(*pdfs)
    pictures = [(f"{seed}.png", files.encoded(files.poster(seed, (200, 200)))) for seed in range(1000)]
    yield "1,000 pictures", files.mail_with(*pictures)
    texts = [(f"{seed}.html", files.page(letter(seed, 2000))) for seed in range(1000)]
    yield "1,000 web pages", files.mail_with(*texts)
    part = b"--b0\r\nContent-Type: a/b\r\n\r\n%d" + b"x" * 900 + b"\r\n"
    yield "19,000 files", message("multipart/mixed; boundary=b0", b"".join(part % n for n in range(19_000)))


def zip_bomb() -> bytes:
    with zipfile.ZipFile(data := io.BytesIO(), "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr("[Content_Types].xml", "<Types/>")
        with archive.open("word/document.xml", "w") as part:
            part.writelines([b"<p>", *[b"0" * MB] * 2000])
    return data.getvalue()


def tar_header(size: int) -> bytes:
    entry = tarfile.TarInfo("zeros")
    entry.size = size
    return entry.tobuf()


def by_smtp(site: Site, raw: bytes) -> bool:
    return SmtpPeer(address(site, "smtp")).mail(BOB, data=raw).startswith("250")


def by_milter(site: Site, raw: bytes) -> bool:
    return any(
        b"X-Spamd-Verdict" in data for _, data in MilterPeer(address(site, "milter")).mail(BOB, raw=raw)
    )


def by_spamc(site: Site, raw: bytes) -> bool:
    return judged(site, raw) is not None


def zlib_bomb() -> bytes:
    packer = zlib.compressobj()
    block = packer.compress(bytes(MB)) + packer.flush(zlib.Z_FULL_FLUSH)
    repeated = packer.compress(bytes(MB)) + packer.flush(zlib.Z_FULL_FLUSH)
    return spamc_request("CHECK", "Compress: zlib", raw=block + repeated * 2000)


def is_refused(site: Site, request: bytes) -> bool:
    return b"larger than" in exchange(address(site, "spamc"), request)


@contextmanager
def other_mail(site: Site) -> Iterator[list[float]]:
    """Gives how long each ordinary message took meanwhile."""
    waits, done = [], threading.Event()

    def send() -> None:
        while not (waits and done.wait(0.01)):
            waits.append(timed(by_smtp, site, MAIL))

    thread = threading.Thread(target=send)
    thread.start()
    try:
        yield waits
    finally:
        done.set()
        thread.join()


def timed(ask: Callable[[Site, bytes], bool], site: Site, raw: bytes) -> float:
    """Seconds from connecting to the answer, or infinity without the right one."""
    started = time.perf_counter()
    try:
        return time.perf_counter() - started if ask(site, raw) else float("inf")
    except OSError:
        return float("inf")


def row(site: Site, name: str, raw: bytes, asks=(by_smtp, by_milter, by_spamc)) -> float:
    with other_mail(site) as waits:
        seconds = [timed(ask, site, raw) for ask in asks]
    cells = [""] * (3 - len(asks)) + [f"{each:.2f}" for each in (*seconds, max(waits))]
    print(f"| {name} | {' | '.join(cells)} |", flush=True)
    return max(seconds + waits)


def peak_bytes(process: psutil.Process) -> int:
    return int(re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{process.pid}/status").read_text())[1]) * 1024


def run(site: Site) -> bool:
    site.train()
    site.command = ["prlimit", f"--as={CAP_BYTES}", *site.command]
    assert site.start().send(MAIL)
    print("| Seconds | SMTP | Milter | SPAMC | Slowest other mail |\n|---|---|---|---|---|")
    slowest = [row(site, name, raw) for name, raw in messages()]
    slowest.append(row(site, "2 GB of zeros in 2 MB of zlib", zlib_bomb(), [is_refused]))
    idle = [Peer(address(site, name)) for name in ("smtp", "milter", "spamc") for _ in range(1000)]
    slowest.append(row(site, f"A message beside {len(idle):,} idle connections", MAIL))
    daemon = psutil.Process(site.daemon.pid)
    running = [each for each in (daemon, *daemon.children(recursive=True)) if each.status() != "zombie"]
    peaks = {f"{each.name()} {each.pid}": peak_bytes(each) // MB for each in running}
    print(f"Peak resident MB, shared pages counted in each: {peaks}; sum {sum(peaks.values())}")
    site.stop()
    faults = [line for line in site.log.splitlines() if re.search("ended with|Error|unfiltered", line)]
    print(*faults, sep="\n")
    return max(slowest) < LIMIT_SECONDS and sum(peaks.values()) * MB < CAP_BYTES and not faults


def main() -> None:
    _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    with tempfile.TemporaryDirectory() as folder:
        site = Site(Path(folder))
        try:
            sys.exit(not run(site))
        finally:
            site.stop()


if __name__ == "__main__":
    main()
