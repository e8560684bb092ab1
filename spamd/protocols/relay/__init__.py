"""The way out, to the next hop."""
