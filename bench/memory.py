"""Whether memory stays flat under signed mail by SPAMC, each message from a new sender, domain and client.

Memory is the proportional set size of all the daemon's processes: the supervisor, the workers, their helpers,
the learner and the pages. It is read after a tenth of the messages, and after all. DNS is on, and every
message must pass SPF, DKIM and DMARC. The clients' addresses come round again after 131,072 messages.
"""

from contextlib import ExitStack
from itertools import cycle, islice

from bench import nameserver, rig, rounds, signed
from bench.clients import Spamc, deliver
from bench.run import Run, outcome, show

MOST_GROWTH = 0.05  # what counts as flat; a helper's size swings with the files that it has read
LOT = 500  # messages that are signed, and whose domains are in DNS, at a time


def memory(run: Run, workers: int, most_megabytes: int = 0) -> None:
    run.stop_rspamd()
    originals, first = cycle(signed.modern()), run.messages // 10
    cores = rig.FILTER_CORE if workers == 1 else rig.CORES

    def megabytes_after(number: int) -> float:
        for start in range(0, number, LOT):
            domains = signed.new_domains(min(LOT, number - start))
            with nameserver.serving(domains):
                load = signed.mail_from(domains, [*islice(originals, len(domains))])
                deliver(Spamc, site.ports["spamc"], load)
        return rig.megabytes(pid)

    with rig.copy_of(run.trained) as site:
        site.env |= nameserver.for_spamd()
        with rig.on_cores(rig.LOAD_CORE), ExitStack() as stack:
            with nameserver.serving([]):  # spamd probes its resolver as it starts
                pid = stack.enter_context(rig.serving(site, cores, workers))
                deliver(Spamc, site.ports["spamc"], rounds.warm_up())
            early, cpu = megabytes_after(first), rig.cpu_seconds(pid)
            late = megabytes_after(run.messages - first)
            cpu = (rig.cpu_seconds(pid) - cpu) / (run.messages - first)
        rounds.check_decisions(site, run.messages, len(rounds.warm_up()), is_signed=True)

    work = "Memory, one worker" if workers == 1 else f"Memory, {workers} workers on all cores"
    is_small, is_flat = max(early, late) < most_megabytes, late <= early * (1 + MOST_GROWTH)
    goals = outcome(f"under {most_megabytes} MB", is_small), outcome(f"flat to {MOST_GROWTH:.0%}", is_flat)
    show(
        f"{work}, after {first:,} and {run.messages:,} messages",
        f"{early:.0f} MB and {late:.0f} MB, {cpu * 1e6:,.0f} µs of CPU",
        "; ".join(goals) if most_megabytes else "",
    )
