"""Messages a second through each listener, beside Rspamd. `bench.rounds` says what a round is.

spamd has its defaults and one worker, so the signals, the k-NN, per-user look-up and the log are on. The same
four clients drive both filters. The two take turns, and the median counts.

Signed mail comes from 200 new domains in each round, so about one message in ten finds no answer in a cache.
spamd also looks up the client's name, which Rspamd does not. The run fails unless SPF, DKIM and DMARC passed:
for every timed message by spamd's history and by Rspamd's SPAMC replies, and for the last 200 of a round by
Rspamd's history of its milter.

With late DNS, spamd is its own peer. Every message comes from a new domain and client, so every message
waits. Both sides have 200 clients and ask through the same relay, which delays one side's answers.
"""

import statistics
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager

from bench import nameserver, peer, rig, rounds, signed
from bench.clients import Protocol, Smtp, Spamc
from bench.rounds import Load, Round
from bench.run import Run, show, show_beside
from tests.support import free_port

DOMAINS, WARM_UP_DOMAINS = 200, 20
LATE_SECONDS, LATE_CLIENTS = 0.05, 200
LEAST_QUERIES = 3  # for a new domain: SPF, DKIM and DMARC


def unsigned(run: Run, protocol: Protocol, corpora: Sequence[str], goal: float) -> None:
    load = Load(rounds.warm_up(), rig.mail(*corpora))
    rspamd = None if run.is_alone else run.rspamd(peer.BAYES)
    ours, theirs = [], []
    with _next_hop() as env:
        for _ in range(run.rounds):
            ours.append(rounds.of_spamd(run.trained, protocol, load, env))
            if rspamd:
                theirs.append(rounds.of_rspamd(rspamd, Spamc if protocol is Smtp else protocol, load))
    work = f"{protocol.TITLE}, {' with '.join(f'`{name}`' for name in corpora)}"
    against = f"{rspamd.title}{' by SPAMC' * (protocol is Smtp)}" if rspamd else ""
    _show(work, ours, against, theirs, goal)


def with_checks(run: Run, protocol: Protocol, goal: float) -> None:
    rspamd = None if run.is_alone else run.rspamd(peer.CHECKS)
    ours, theirs = [], []
    for _ in range(run.rounds):
        with _signed_load(DOMAINS) as load:
            ours.append(rounds.of_spamd(run.trained, protocol, load, nameserver.for_spamd()))
            if rspamd:
                theirs.append(rounds.of_rspamd(rspamd, protocol, load))
    _show(f"{protocol.TITLE}, signed mail", ours, rspamd.title if rspamd else "", theirs, goal)


def late_dns(run: Run, goal: float) -> None:
    run.stop_rspamd()
    late, prompt = [], []
    env = nameserver.for_spamd(nameserver.RELAY_ADDRESS)
    for _ in range(run.rounds):
        with _signed_load(len(signed.modern())) as load:
            load = load._replace(clients=LATE_CLIENTS)
            for delay, results in ((LATE_SECONDS, late), (0, prompt)):
                with nameserver.relay(delay) as queries:
                    results.append(rounds.of_spamd(run.trained, Spamc, load, env))
                if queries.value < LEAST_QUERIES * len(load.timed):
                    raise SystemExit(f"only {queries.value:,} DNS queries for {len(load.timed):,} domains")
    work = f"SPAMC, signed mail, DNS {LATE_SECONDS * 1000:.0f} ms late, {LATE_CLIENTS} clients"
    _show(work, late, "spamd with prompt answers", prompt, goal)


@contextmanager
def _next_hop() -> Iterator[dict[str, str]]:
    port = free_port()
    with ExitStack() as stack:
        with rig.on_cores(rig.LOAD_CORE):
            stack.enter_context(rig.running("/usr/sbin/smtp-sink", "-u", "nobody", f"127.0.0.1:{port}", 100))
        rig.wait_for_port(port)
        yield {"SPAMD_RELAY": f"smtp://127.0.0.1:{port}"}


@contextmanager
def _signed_load(number_of_domains: int) -> Iterator[Load]:
    first, domains = signed.new_domains(WARM_UP_DOMAINS), signed.new_domains(number_of_domains)
    warm_up = signed.mail_from(first, [*signed.read(rounds.warm_up())])
    with nameserver.serving(first + domains):
        yield Load(warm_up, signed.mail_from(domains, signed.modern()), is_signed=True)


def _show(work: str, ours: list[Round], against: str, theirs: list[Round], goal: float) -> None:
    if theirs:
        ratio = _median(ours).rate / _median(theirs).rate
        show_beside(work, _figure(ours), against, _figure(theirs), ratio, goal)
    else:
        show(work, _figure(ours))


def _median(results: list[Round]) -> Round:
    return Round(*map(statistics.median, zip(*results, strict=True)))


def _figure(results: list[Round]) -> str:
    rate, cpu = _median(results)
    return f"{rate:,.0f}/s, {cpu * 1e6:,.0f} µs of CPU"
