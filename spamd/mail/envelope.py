"""What the mail server says about a message, apart from the message itself."""

from enum import Enum, auto
from typing import NamedTuple


class Via(Enum):
    """Who gave the envelope, which tells whose the top `Received` is."""

    MILTER = auto()  # the sender's: the mail server hides its own
    SMTP = auto()  # or LMTP. The mail server's, unless a program such as fetchmail is the client
    EXIM = auto()  # Exim's


class Recipient(NamedTuple):
    address: str  # as given, without angle brackets; bytes that are not UTF-8 are surrogate escapes
    parameters: str = ""  # as given, such as "NOTIFY=NEVER ORCPT=rfc822;bob@example.org"


class Envelope(NamedTuple):
    sender: str = ""  # empty for the null sender
    recipients: tuple[Recipient, ...] = ()
    parameters: str = ""  # those of MAIL FROM
    client: str = ""  # the IP address that the mail server heard it from
    queue_id: str = ""
    helo: str = ""  # what that client called itself
    login: str = ""  # whom the mail server authenticated it as
    via: Via | None = None  # None for spamc, which knows no envelope
