"""As much of CSS as decides whether text is seen. What is not understood counts as showing it."""
