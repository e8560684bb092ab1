"""A message with its files read, and what of them goes into its excerpt."""

import logging
import math
import os
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from itertools import chain, tee, zip_longest

from spamd.mail.attachments import fingerprints
from spamd.mail.attachments.contents import Contents, Trait
from spamd.mail.attachments.kinds import Kind
from spamd.mail.attachments.reading import Attachment, is_plain, read_attachments
from spamd.mail.excerpt import FIELD_CHARS, GTUBE, MAX_LISTED, SEARCHED_CHARS, Excerpt, take_links
from spamd.mail.message import Message
from spamd.mail.text import visible

MOST_TEXTS = 50
EACH_TEXT_CHARS = 4000  # of each
ALL_TEXTS_CHARS = 30_000  # shared equally
FOOTER_WORDS = 150  # some mail servers attach a list's or a company's footer as a text file
WATERMARK_WORDS = 15  # as a scanner puts on every page
QUICK_BYTES = 4096  # so few, of files that need no helper, are not worth a thread
LEAST_BYTES = 64  # of a file with a fingerprint

# A picture is the point of a message, and no logo, if it outweighs the text or is large by any measure.
LEAST_SIDE, SIDE_PER_WORD = 32, 30
LARGE_SIDE, LARGE_INLINE_SIDE = 240, 320


def with_attachments(message: Message, deadline: float) -> Message:
    """Blocks, until `deadline` on the monotonic clock at the latest. Never raises."""
    try:
        being_read, kept = tee(read_attachments(message.files, deadline))
        excerpt, attachments = _summarise(message.excerpt, being_read), list(kept)
    except Exception as error:
        logging.getLogger("spamd").error("reading attachments failed: %r", error)
        failure = Attachment(Contents(traits=[Trait.POSTPONED]))
        return message._replace(attachments=[failure])
    has_gtube = message.has_gtube or any(GTUBE in one.contents.text for one in attachments)
    return message._replace(excerpt=excerpt, has_gtube=has_gtube, attachments=attachments)


async def in_background(message: Message, deadline: float) -> Message:
    import asyncio  # slow to import, and commands never get here

    if sum(len(part.body) for part in message.files) <= QUICK_BYTES and all(map(is_plain, message.files)):
        return with_attachments(message, deadline)
    return await asyncio.wrap_future(_threads(os.getpid()).submit(with_attachments, message, deadline))


@cache
def _threads(process: int) -> ThreadPoolExecutor:
    """A fork needs its own. There are many, since they mostly wait their turn for a helper."""
    return ThreadPoolExecutor(32, "attachments")


def _summarise(excerpt: Excerpt, attachments: Iterable[Attachment]) -> Excerpt:
    words = len(excerpt.text.split(None, 100))
    texts, uncut, links, names = [], [], [], []
    files: list[bytes] = []
    pictures: list[bytes] = []
    for attachment in attachments:
        contents = attachment.contents
        plain, written_links = take_links(contents.text)
        uncut.append(plain[:SEARCHED_CHARS])
        text = visible(uncut[-1], EACH_TEXT_CHARS)
        links.append(
            [link.split("://", 1)[-1] for link in (*contents.codes, *contents.links)] + written_links
        )
        names.append([f"inside {name}" for name in contents.names])
        if _is_picture(attachment, text):
            (pictures if attachment.is_inline else files).extend(_of_picture(attachment, words))
        else:
            files += _of_file(attachment, text)
        if text:
            texts.append((not links[-1], text))
    texts.sort(key=lambda one: one[0])  # a lure leads somewhere
    kept = list(dict.fromkeys(text for _, text in texts))[:MOST_TEXTS]
    attached = [text[: ALL_TEXTS_CHARS // len(kept)] for text in kept]
    has_room = not excerpt.uncut and sum(map(len, uncut)) <= EACH_TEXT_CHARS
    return excerpt._replace(
        attached=[*attached, *excerpt.attached],
        uncut="" if has_room else " ".join([excerpt.uncut or excerpt.text, *uncut]),
        links=list(dict.fromkeys([*excerpt.links, *_some_of_each(links)])),
        parts=[*excerpt.parts, *_some_of_each(names)],
        files=[one.hex() for one in dict.fromkeys(files)],
        pictures=[one.hex() for one in dict.fromkeys(pictures)],
    )


def _is_picture(attachment: Attachment, text: str) -> bool:
    """A logo may also be a drawing, or in a format that is not decoded."""
    is_wordless = len(text.split(None, fingerprints.LEAST_WORDS)) < fingerprints.LEAST_WORDS
    may_be_logo = attachment.is_inline and attachment.kind in (Kind.SVG, Kind.OTHER) and is_wordless
    return attachment.kind is Kind.PICTURE or may_be_logo


def _of_file(attachment: Attachment, text: str) -> Iterator[bytes]:
    contents, words = attachment.contents, len(text.split())
    is_footer = attachment.kind is Kind.TEXT and words < FOOTER_WORDS
    is_tiny = attachment.size < LEAST_BYTES and Trait.SCRIPT not in contents.traits
    is_stub = attachment.kind is Kind.HTML and not (words or contents.links or contents.traits)
    if attachment.kind is Kind.CREDENTIAL or is_footer or is_stub or is_tiny:
        return
    yield attachment.digest
    is_watermark = words < WATERMARK_WORDS and not (contents.links or contents.codes)
    if not is_watermark and (alike := fingerprints.of_text(text)):
        # Most of an invitation's text is its service's, so only the very same text counts.
        yield fingerprints.of_bytes(text.encode()) if attachment.kind is Kind.CALENDAR else alike


def _of_picture(attachment: Attachment, words: int) -> Iterator[bytes]:
    contents = attachment.contents
    large = LARGE_INLINE_SIDE if attachment.is_inline and not contents.codes else LARGE_SIDE
    side = contents.side or math.isqrt(attachment.size)
    if side >= min(LEAST_SIDE + SIDE_PER_WORD * words, large):
        yield attachment.digest
        if contents.thumbnail:
            yield fingerprints.of_picture(contents.thumbnail, contents.codes)


def _some_of_each(lists: Iterable[list[str]]) -> list[str]:
    in_turn = chain.from_iterable(zip_longest(*(items[:MAX_LISTED] for items in lists)))
    return [visible(item, FIELD_CHARS) for item in list(dict.fromkeys(filter(None, in_turn)))[:MAX_LISTED]]
