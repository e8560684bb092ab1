"""spamd beside its peers, each figure with its goal: python -m bench.speed [ROW...]

Run it as root, in a network namespace that has only loopback, as `make bench` does. It needs Debian's
redis-server, bogofilter, dnsmasq and postfix, and the Rspamd that `make rspamd` unpacks.

Each filter learns the first 3,000 messages of `spamassassin`, and the rest are that corpus's load. In spamd
the recipient has also made 20 reports. A filter has one core for all of its processes, and the clients and
DNS have another. Times drift between machines and minutes, so only the ratios of one run count. A ratio
above 1 means that spamd is ahead. The module that measures a row describes its method.
"""

from functools import partial
from pathlib import Path

import click

from bench import commands, latency, memory, rig, servers
from bench.clients import Milter, Smtp, Spamc
from bench.run import HEADINGS, Run

# Those that share a set-up of Rspamd are together, since it is slow to start.
ROWS = {
    "spamc": partial(servers.unsigned, protocol=Spamc, corpora=["spamassassin"], goal=3),
    "milter": partial(servers.unsigned, protocol=Milter, corpora=["spamassassin"], goal=3),
    "phishing": partial(servers.unsigned, protocol=Spamc, corpora=["phishing"], goal=2.5),
    "wanted": partial(servers.unsigned, protocol=Spamc, corpora=["wanted", "subscribed"], goal=2.5),
    "smtp": partial(servers.unsigned, protocol=Smtp, corpora=["spamassassin"], goal=2),
    "latency": latency.under_load,
    "signed-spamc": partial(servers.with_checks, protocol=Spamc, goal=2),
    "signed-milter": partial(servers.with_checks, protocol=Milter, goal=2),
    "late-dns": partial(servers.late_dns, goal=0.8),
    "train": partial(commands.train, goal=1),
    "check": partial(commands.check_one, most_seconds=0.5),
    "check-spamassassin": partial(commands.check_all, name="spamassassin"),
    "check-phishing": partial(commands.check_all, name="phishing"),
    "large": latency.large,
    "memory": partial(memory.memory, workers=1, most_megabytes=400),
    "memory-two-workers": partial(memory.memory, workers=2),
}
_PATH = click.Path(path_type=Path)


@click.command(help=__doc__, epilog=f"Rows: {', '.join(ROWS)}.", context_settings={"show_default": True})
@click.argument("rows", nargs=-1, type=click.Choice([*ROWS]), metavar="[ROW]...")
@click.option("--rounds", type=click.IntRange(1), default=5, help="Of each row. The median counts.")
@click.option("--messages", type=click.IntRange(10), default=200_000, help="Of the memory rows.")
@click.option("--alone", "is_alone", is_flag=True, help="Measure spamd only, and start no peer.")
@click.option("--start-peer", type=_PATH, default="../shared/peers/start", help="Starts Rspamd.")
@click.option("--rspamd-root", type=_PATH, default="build/rspamd", help="Where Rspamd is unpacked.")
def main(rows: tuple[str, ...], **options) -> None:
    with Run(**options) as run:
        rig.row(*HEADINGS)
        rig.row(*["---"] * len(HEADINGS))
        for name in [name for name in ROWS if name in rows] or ROWS:
            ROWS[name](run)


if __name__ == "__main__":
    main()
