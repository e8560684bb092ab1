"""Listeners and the relay client: thin adapters over the filtering service."""
