"""Rebuilding the model."""

from typing import TYPE_CHECKING

import click

from spamd import SpamdError
from spamd.cli.context import open_node, progress_bar

if TYPE_CHECKING:
    from spamd.filtering.node import Node


@click.command()
def retrain() -> None:
    """Rebuild the model from the database.

    A running daemon goes on judging with the old model, and swaps the new one in when it is complete.
    """
    from spamd.filtering.status import readiness

    node = open_node()
    rebuild(node)
    click.echo(f"Rebuilt the model. {readiness(node)}")


def rebuild(node: "Node") -> None:
    from spamd.store import labels

    with progress_bar(labels.ask_for_retrain(node.database).last_label, "Rebuilding") as advance:
        shown = 0

        def show(label: int) -> None:
            nonlocal shown
            advance(label - shown)
            shown = label

        if not node.catch_up(patience=None, rebuilt=True, on_progress=show):
            raise SpamdError(
                "the daemon's learner is not getting on; see its log. It will rebuild when it can."
            )
