"""Evidence in, a verdict out. It reads the cached model, and does no other I/O."""
