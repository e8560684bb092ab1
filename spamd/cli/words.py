"""The most telling words."""

import click


@click.command()
def words() -> None:
    """List the words that best tell spam from ham."""
