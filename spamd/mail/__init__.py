"""Reading and editing messages. Knows nothing of the model."""
