"""Labels, and how the model follows them."""
