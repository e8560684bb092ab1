"""Held mail: holding it, letting it go, and telling its recipients."""
