"""The way of live mail, from a listener to the decision log."""
