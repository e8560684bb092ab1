"""What the files of a message hold. Start at `reading`.

Text formats are read in this process, by the readers that a message's body goes through. The others need
native parsers, which run only in `helper`, so nothing else may import `archive`, `office`, `ole`, `pdf`,
`picture` or `rtf`.
"""
