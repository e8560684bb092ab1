"""How long one message waits, by SPAMC and with no DNS.

Messages arrive at random, at half the rate that the slower filter can take. Latency counts from when a
message was due, so a stall counts for all that it delays.
"""

import random
import statistics
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from bench import peer, rig, rounds
from bench.clients import Mail, Spamc, deliver, latencies
from bench.run import Run, show, show_beside
from tests.support import letter, mail, near_copy

REPORTS = 200


def under_load(run: Run) -> None:
    rspamd, load = None if run.is_alone else run.rspamd(peer.BAYES), rig.load("spamassassin")
    with rig.copy_of(run.trained) as site:
        site.env["SPAMD_SPAMC__TELL_NETWORKS"] = "127.0.0.1"
        port = site.ports["spamc"]
        ports = [port, peer.PORTS[Spamc]] if rspamd else [port]
        with rig.on_cores(rig.LOAD_CORE), rig.serving(site), ThreadPoolExecutor(1) as background:
            rate = min(_capacity(one) for one in ports) / 2
            p99 = [_p99(_offer(one, load, rate)) for one in ports]
            offering = background.submit(_offer, port, load * 8, rate)
            delays = [_report_to_verdict(port, number) for number in range(REPORTS) if not offering.done()]
            offering.result()
    work, figures = f"p99 latency at {rate:,.0f}/s", [f"{one:.1f} ms" for one in p99]
    if rspamd:
        show_beside(work, figures[0], rspamd.title, figures[1], p99[1] / p99[0])
    else:
        show(work, figures[0])
    show(f"From a report to a changed verdict at {rate:,.0f}/s, p99", f"{_p99(delays):.0f} ms")


def large(run: Run) -> None:
    text, chance = b"".join(rig.load("spamassassin")) * 2, random.Random(0)
    with rig.copy_of(run.trained) as site, rig.on_cores(rig.LOAD_CORE), rig.serving(site):
        for size in (1, 5, 25):
            starts = (chance.randrange(len(text) - size * 10**6) for _ in range(run.rounds))
            loads = ([Mail(mail("") + text[start : start + size * 10**6])] for start in starts)
            seconds = statistics.median(deliver(Spamc, site.ports["spamc"], one).seconds for one in loads)
            show(f"SPAMC, one message of {size} MB of text", f"{seconds * 1000:.0f} ms")


def _capacity(port: int) -> float:
    """Messages a second, on the mail that it was trained on."""
    load = [Mail(stored.read()) for _, stored in rig.entries("spamassassin")[: rig.TRAINED]]
    deliver(Spamc, port, rounds.warm_up())
    return len(load) / deliver(Spamc, port, load).seconds


def _p99(seconds: list[float]) -> float:
    """In milliseconds."""
    return 1000 * float(np.percentile(seconds, 99))


def _offer(port: int, messages: list[bytes], per_second: float) -> list[float]:
    return latencies([Spamc(port).send] * 16, [Spamc.prepare(raw) for raw in messages], per_second)


def _report_to_verdict(port: int, number: int) -> float:
    """Seconds from sending a report until a near-copy's verdict has changed."""
    client, user = Spamc(port), f"user{number}@example.com"
    copy = Spamc.prepare(mail(near_copy(letter(number))), user, "SYMBOLS")
    report = Spamc.prepare(mail(letter(number)), user, "TELL", "Message-class: spam\r\nSet: local\r\n")
    started = time.perf_counter()
    client.send(report)
    while b"NEAR_COPY" not in client.send(copy):
        assert time.perf_counter() - started < 10
    return time.perf_counter() - started
