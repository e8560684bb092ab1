"""Evidence in, a verdict out. A verdict depends on the cached model, and never on the database."""
