import sys

if sys.version_info < (3, 11):  # noqa: UP036 (pip refuses it too, but a checkout can be run without pip)
    sys.exit(f"Error: Python {sys.version.split()[0]} is too old; spamd needs 3.11 or newer")

from spamd.cli import main

main(prog_name="spamd")
