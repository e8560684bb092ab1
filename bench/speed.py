"""spamd beside its peers, in one run: python -m bench.speed START_SCRIPT [servers|commands|sizing]"""

import statistics
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

from bench import rig
from bench.clients import USER, Milter, Smtp, Spamc, latencies, throughput
from bench.rig import row
from tests.support import Site, corpus, free_port, letter, mail, near_copy

ROUNDS = 5  # the two take turns, and the median counts
CLIENTS = 4


def rate(kind: type, port: int, messages: list[bytes], clients: int = CLIENTS) -> float:
    senders = [kind(port) for _ in range(clients)]
    return throughput([one.send for one in senders], [senders[0].prepare(raw) for raw in messages])


def compare(title: str, ours: tuple, theirs: tuple) -> float:
    rounds = [(rate(*ours), rate(*theirs)) for _ in range(ROUNDS)]
    our_rate, their_rate = map(statistics.median, zip(*rounds, strict=True))
    row(title, f"{our_rate:,.0f}/s", f"{their_rate:,.0f}/s", f"{our_rate / their_rate:.1f} x")
    return their_rate


def p99_milliseconds(seconds: list[float]) -> float:
    return 1000 * float(np.percentile(seconds, 99))


def offer(port: int, messages: list[bytes], per_second: float) -> list[float]:
    return latencies([Spamc(port).send] * 16, [Spamc.prepare(raw) for raw in messages], per_second)


def report_to_verdict(port: int, number: int) -> float:
    """Seconds from sending a report until a near-copy's verdict has changed."""
    client, user = Spamc(port), f"user{number}@example.com"
    copy = Spamc.prepare(mail(near_copy(letter(number))), user, "SYMBOLS")
    report = Spamc.prepare(mail(letter(number)), user, "TELL", "Message-class: spam\r\nSet: local\r\n")
    started = time.perf_counter()
    client.send(report)
    while b"NEAR_COPY" not in client.send(copy):
        assert time.perf_counter() - started < 10
    return time.perf_counter() - started


def with_reports(site: Site) -> None:
    """The load's recipient has a filter of their own, as a real user has."""
    for spam, stored in rig.entries("spamassassin")[rig.TRAINED - 20 : rig.TRAINED]:
        site.mark("spam" if spam else "ham", stored.read(), USER)


def servers(site: Site, folder: Path) -> None:
    ordinary, phishing, sink = rig.load("spamassassin"), rig.load("phishing"), free_port()
    site.env |= {"SPAMD_RELAY": f"smtp://127.0.0.1:{sink}", "SPAMD_SPAMC__TELL_NETWORKS": "127.0.0.1"}
    spamc, milter, smtp = (site.ports[name] for name in ("spamc", "milter", "smtp"))
    with (
        rig.on_cores(rig.LOAD_CORE),
        rig.running("/usr/sbin/smtp-sink", "-u", "nobody", f"127.0.0.1:{sink}", 100),
        rig.rspamd(Path(sys.argv[1]), folder / "rspamd"),
        rig.serving(site),
    ):
        row("One core", "spamd", "Rspamd", "Ratio")
        rspamd = Spamc, rig.RSPAMD_SPAMC
        their_rate = compare("SPAMC, `spamassassin`", (Spamc, spamc, ordinary), (*rspamd, ordinary))
        compare("SPAMC, `phishing`", (Spamc, spamc, phishing), (*rspamd, phishing))
        compare("Milter, `spamassassin`", (Milter, milter, ordinary), (Milter, rig.RSPAMD_MILTER, ordinary))
        compare("SMTP into `smtp-sink`; Rspamd by SPAMC", (Smtp, smtp, ordinary), (*rspamd, ordinary))

        offered = their_rate / 2
        ours, theirs = (
            p99_milliseconds(offer(port, ordinary * 3, offered)) for port in (spamc, rig.RSPAMD_SPAMC)
        )
        row(f"p99 latency at {offered:.0f}/s", f"{ours:.1f} ms", f"{theirs:.1f} ms", f"{ours / theirs:.2f} x")
        with ThreadPoolExecutor(1) as background:
            load = background.submit(offer, spamc, ordinary * 8, 4 * offered)
            delays = [report_to_verdict(spamc, number) for number in range(200) if not load.done()]
        row(
            f"Report to changed verdict at {4 * offered:.0f}/s, p99",
            f"{p99_milliseconds(delays):.0f} ms",
            "",
            "",
        )


def commands(site: Site, folder: Path) -> None:
    def spamd(*arguments: object, state: Path = site.state) -> float:
        return rig.timed(*site.command, *arguments, env=site.environment | {"SPAMD_STATE_DIR": str(state)})

    def bogofilter(words: Path, flag: str, files: list[str]) -> float:
        return rig.timed("bogofilter", "-C", "-d", words, flag, "-b", stdin="\n".join(files).encode())

    def train_bogofilter(words: Path, count: int | None = None) -> float:
        entries = rig.entries("spamassassin")[:count]
        by_flag = {
            flag: [one.path for spam, one in entries if spam == (flag == "-s")] for flag in ("-s", "-n")
        }
        return sum(bogofilter(words, flag, files) for flag, files in by_flag.items())

    def show(title: str, rounds: list[tuple[float, float]]) -> None:
        ours, theirs = map(statistics.median, zip(*rounds, strict=True))
        row(title, f"{ours:.2f} s", f"{theirs:.2f} s", f"{theirs / ours:.2f} x")

    row("Whole process, all cores", "spamd", "bogofilter", "Ratio")
    train_bogofilter(folder / "words", rig.TRAINED)
    for name in ("spamassassin", "phishing"):
        files = [stored.path for _, stored in rig.entries(name)]
        rounds = [
            (spamd("check", corpus(name) / "data"), bogofilter(folder / "words", "-T", files))
            for _ in range(ROUNDS)
        ]
        show(f"`spamd check`, `{name}`", rounds)
    index = corpus("spamassassin") / "index"
    rounds = [
        (
            spamd("train", "--index", index, state=folder / f"state{number}"),
            train_bogofilter(folder / f"words{number}"),
        )
        for number in range(ROUNDS)
    ]
    show("`spamd train`, `spamassassin`", rounds)
    for title, arguments in (
        ("`spamd --help`", ["--help"]),
        ("`spamd check`, one file", ["check", files[0]]),
    ):
        row(title, f"{statistics.median(spamd(*arguments) for _ in range(ROUNDS)):.2f} s", "", "")


def sizing(site: Site, _: Path) -> None:
    ordinary, port = rig.load("spamassassin"), site.ports["spamc"]
    row("Workers, on all cores", "CPU a message, all processes", "PSS after 20,000 messages", "after 200,000")
    for workers in (1, 2):
        with rig.serving(site, rig.CORES, workers) as pid:
            rate(Spamc, port, (ordinary * 7)[:20_000])
            early, cpu = rig.megabytes(pid), rig.cpu_seconds(pid)
            for _ in range(60):
                rate(Spamc, port, ordinary[:3000])
            each = (rig.cpu_seconds(pid) - cpu) / 180_000
            row(workers, f"{each * 1e6:.0f} µs", f"{early:.0f} MB", f"{rig.megabytes(pid):.0f} MB")
    print()
    row("One message of text, by SPAMC", "Time", "Per MB")
    with rig.serving(site):
        for size in (1, 5, 25):
            request = Spamc.prepare(mail("") + (b"".join(ordinary) * 2)[: size * 10**6])
            seconds = 1 / statistics.median(throughput([Spamc(port).send], [request]) for _ in range(ROUNDS))
            row(f"{size} MB", f"{seconds * 1000:.0f} ms", f"{seconds * 1000 / size:.1f} ms")


if __name__ == "__main__":
    parts = {"servers": servers, "commands": commands, "sizing": sizing}
    for part in sys.argv[2:] or parts:
        with rig.scratch_folder() as scratch:
            trained = rig.trained_site(scratch / "spamd")
            with_reports(trained)
            parts[part](trained, scratch)
        print()
