"""The mathematics: text in, numbers out, and no I/O."""
