"""What the rows of one run of `bench.speed` share: its options, the trained spamd, the peer, the table."""

import shutil
from contextlib import ExitStack
from functools import cached_property
from pathlib import Path

from bench import peer, rig
from tests.support import Site

HEADINGS = "Work", "spamd", "Against", "Its figure", "Ratio", "Goal"


class Run(ExitStack):
    """Starts each thing when a row first needs it."""

    def __init__(
        self, rounds: int, messages: int, is_alone: bool, start_peer: Path, rspamd_root: Path
    ) -> None:
        super().__init__()
        self.rounds, self.messages, self.is_alone = rounds, messages, is_alone
        self._start_script, self._root = start_peer, rspamd_root
        self._peer_stack, self._peer = self.enter_context(ExitStack()), {}

    @cached_property
    def trained(self) -> Site:
        return rig.with_reports(rig.trained_site(self.enter_context(rig.scratch_folder())))

    def rspamd(self, setup: str) -> peer.Rspamd:
        """It stays for the next row. The set-ups have the same ports, so one makes way for the other."""
        if setup not in self._peer:
            if not shutil.which(self._start_script):
                raise SystemExit(f"{self._start_script} is missing: name it with --start-peer")
            if not self._root.is_dir():
                raise SystemExit(f"{self._root} is missing: run `make rspamd`")
            self.stop_rspamd()
            self._peer[setup] = self._peer_stack.enter_context(
                peer.rspamd(self._start_script.absolute(), self._root, setup)
            )
        return self._peer[setup]

    def stop_rspamd(self) -> None:
        self._peer_stack.close()
        self._peer.clear()


def show(work: str, ours: str, goal: str = "") -> None:
    rig.row(work, ours, "", "", "", goal)


def show_beside(work: str, ours: str, against: str, theirs: str, ratio: float, least: float = 0) -> None:
    goal = outcome(f"{least:g} x", ratio >= least) if least else ""
    rig.row(work, ours, against, theirs, f"{ratio:.2f} x", goal)


def outcome(goal: str, is_met: bool) -> str:
    return f"{goal}: {'met' if is_met else 'missed'}"
