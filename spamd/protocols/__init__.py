"""Listeners and the relay client: thin adapters over the pipeline."""


class WireError(Exception):
    """The peer broke the protocol. The message is ours, and safe to send back or to log."""


def as_text(data: bytes) -> str:
    return data.decode(errors="surrogateescape")
