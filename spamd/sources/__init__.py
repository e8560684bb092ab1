"""Stored mail: files, mboxes, Maildirs and IMAP."""
