"""What the administrator's rules ask of a message. The judge adds what they ask of each recipient."""

import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from urllib.parse import unquote

from spamd.checks import Incoming
from spamd.config.patterns import TEXT_CHARS, as_read
from spamd.config.rulebook import AUTHOR, Passed, Rulebook
from spamd.mail.addresses import ascii_address
from spamd.mail.decoding import decode_words
from spamd.mail.domains import host_of
from spamd.mail.headers import all_fields
from spamd.mail.mailings import list_of
from spamd.mail.mime import FieldReader
from spamd.mail.networks import read_address

_SUBJECT = FieldReader("subject")
_WWW = re.compile(r"www\.[\w.-]++")


def passed_tests(incoming: Incoming, rulebook: Rulebook) -> Passed:
    passed = []
    for field, values in _FIELDS.items():
        if field in rulebook.fields:
            passed += rulebook.passed_by(field, values(incoming))
    if rulebook.has_headers:
        headers = defaultdict(list)
        for name, value in all_fields(incoming.message.head):
            if (field := f"header {name.lower()}") in rulebook.fields:
                headers[field].append(_decoded(value))
        for field, found in headers.items():
            passed += rulebook.passed_by(field, found)
    if "client" in rulebook.fields and (client := read_address(incoming.origin.entry)):
        passed += rulebook.passed_by_client(client)
    return frozenset(passed)


def _decoded(value: str) -> str:
    return as_read(decode_words(value[:TEXT_CHARS]))


def _senders(incoming: Incoming) -> list[str]:
    return [incoming.message.sender, ascii_address(incoming.origin.sender or incoming.envelope.sender)]


def _hosts(incoming: Incoming) -> list[str]:
    message = incoming.message
    targets = {target.removeprefix("https:").removeprefix("http:") for target, _ in message.links}
    targets.update(message.excerpt.links)
    for target in [one for one in targets if "=" in one]:  # as a redirector wraps it
        targets.update(unquote(target[:TEXT_CHARS]).split("://")[1:])
    targets.update(_WWW.findall(message.excerpt.text.lower()))  # mail readers make a link of it
    return [*map(host_of, targets)]


def _subjects(incoming: Incoming) -> list[str]:
    """Of several, readers do not all show the same."""
    message = incoming.message
    further = [value for _, value in _SUBJECT.all(message.head)[1:]]
    return [*map(_decoded, (message.fields.get("subject", ""), *further))]


def _files(incoming: Incoming) -> list[str]:
    if not incoming.message.files:
        return []
    from spamd.mail.attachments.names import file_names  # not loaded for mail that has no files

    return [*map(as_read, file_names(incoming.message))]


_FIELDS: dict[str, Callable[[Incoming], Sequence[str]]] = {
    AUTHOR: lambda incoming: [incoming.message.sender],
    "sender": _senders,
    "list": lambda incoming: list_of(incoming.message.excerpt).replace("@", ".").split(),
    "subject": _subjects,
    "link": _hosts,
    "attachment": _files,
}
