"""What the commands and the pages do for an administrator or a user."""
