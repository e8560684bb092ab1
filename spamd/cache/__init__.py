"""The model on disk: a cache of the database."""
