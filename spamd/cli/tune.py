"""Choosing thresholds and the number of neighbours."""

import click


@click.command()
def tune() -> None:
    """Recommend thresholds for a budget of false positives."""
