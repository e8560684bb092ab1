"""Measuring the filter on labelled mail."""

FEEDBACK = ("full", "reports", "spam-only")
WARM_UP = 1500  # messages
