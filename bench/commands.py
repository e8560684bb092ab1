"""The commands as whole processes, from start to exit, beside bogofilter in its bulk mode.

Training starts from nothing and ends with everything on disk. The two take turns, and the median counts. The
goals are for one core. spamd can use more, and bogofilter cannot.
"""

import statistics
import subprocess
from collections.abc import Callable
from pathlib import Path

from bench import rig
from bench.run import Run, outcome, show, show_beside
from tests.support import Site, corpus


def train(run: Run, goal: float) -> None:
    def ours() -> float:
        with rig.scratch_folder() as folder:
            return _spamd(Site(folder, rig.COMMAND), "train", "--index", corpus("spamassassin") / "index")

    def theirs() -> float:
        with rig.scratch_folder() as words:
            return _train_bogofilter(words)

    with rig.on_cores(rig.FILTER_CORE):
        _compare(run, "`spamd train`, `spamassassin`", ours, theirs, goal)
    _compare(run, "`spamd train`, `spamassassin`, all cores", ours, theirs)


def check_one(run: Run, most_seconds: float) -> None:
    site, file = run.trained, rig.entries("phishing")[0][1].path
    with rig.on_cores(rig.FILTER_CORE):
        seconds = statistics.median(_spamd(site, "check", file) for _ in range(run.rounds))
        for_help = statistics.median(_spamd(site, "--help") for _ in range(run.rounds))
    goal = outcome(f"under {most_seconds} s", seconds < most_seconds)
    show("`spamd check`, one file", f"{seconds:.2f} s", goal)
    show("`spamd --help`", f"{for_help:.2f} s")


def check_all(run: Run, name: str) -> None:
    site, files = run.trained, [stored.path for _, stored in rig.entries(name)]
    with rig.scratch_folder() as words:
        if not run.is_alone:
            _train_bogofilter(words, rig.TRAINED)
        _compare(
            run,
            f"`spamd check`, all of `{name}`, all cores",
            lambda: _spamd(site, "check", corpus(name) / "data"),
            lambda: _bogofilter(words, "-T", files),
        )


def _compare(
    run: Run, work: str, ours: Callable[[], float], theirs: Callable[[], float], goal: float = 0
) -> None:
    sides = [ours] if run.is_alone else [ours, theirs]
    turns = [[side() for side in sides] for _ in range(run.rounds)]
    seconds = [*map(statistics.median, zip(*turns, strict=True))]
    figures = [f"{one:.2f} s" for one in seconds]
    if run.is_alone:
        show(work, figures[0])
    else:
        release = subprocess.check_output(["bogofilter", "-V"], text=True).split()[2]
        show_beside(work, figures[0], f"bogofilter {release}", figures[1], seconds[1] / seconds[0], goal)


def _spamd(site: Site, *arguments: object) -> float:
    return rig.timed(*site.command, *arguments, env=site.environment)


def _bogofilter(words: Path, flag: str, files: list[str]) -> float:
    return rig.timed("bogofilter", "-C", "-d", words, flag, "-b", stdin="\n".join(files).encode())


def _train_bogofilter(words: Path, count: int | None = None) -> float:
    entries = rig.entries("spamassassin")[:count]
    by_flag = {flag: [one.path for spam, one in entries if spam == (flag == "-s")] for flag in ("-s", "-n")}
    return sum(_bogofilter(words, flag, files) for flag, files in by_flag.items())
