"""What the product does: judge mail, take reports, learn, hold."""
