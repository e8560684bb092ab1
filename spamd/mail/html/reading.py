"""The steps of reading a page, and the two ways of running them."""

import ctypes
import mmap
import secrets
from collections.abc import Callable
from functools import partial
from html.entities import html5
from typing import Any

from spamd.kernels import Library
from spamd.mail.html.characters import CLASSES
from spamd.mail.html.css.sheets import read_sheets
from spamd.mail.html.entities import decode_entities, learn_entities
from spamd.mail.html.names import VOCABULARY, forget_names, learn_name
from spamd.mail.html.output import write_links, write_text
from spamd.mail.html.showing import show_tree
from spamd.mail.html.tokens import CHARACTERS, read_token
from spamd.mail.html.tree import build_tree
from spamd.mail.html.workspace import MAX_ATTRIBUTES, MAX_STEPS, SOURCE_BYTES, Text, Workspace

KERNELS = Library(__package__, __file__, "the HTML reader", VOCABULARY, is_slow=True)
INTERPRETED_BYTES = 1_000_000  # which take Python about a second
_INTERPRETED_STEPS = 400_000
_LAYOUT: Any = Workspace
_TEXT_LAYOUT: Any = Text
_TEXTS = ("shown", "hidden", "targets", "addresses", "markup")
_PADDING = bytes(16)  # so that the tokenizer can look a few bytes ahead


@KERNELS.entry
def read_page(w: Workspace) -> None:
    forget_names(w)
    w.targets.size = w.addresses.size = w.markup.size = 0
    w.steps = w.address_count = 0
    w.max_steps, w.is_cut_short = w.all_steps // 2, False
    rest = build_tree(w)
    read_sheets(w)
    show_tree(w)
    _show_rest(w, rest)
    write_links(w)
    w.is_cut_short |= w.has_lost_rules or rest < w.size or w.size == SOURCE_BYTES


def _show_rest(w: Workspace, at: int) -> None:
    """What the tree had no room for."""
    while at < w.size:
        w.attribute_count = MAX_ATTRIBUTES - 1
        at = read_token(w, at)
        if w.token.kind == CHARACTERS:
            write_text(w, w.shown, w.token.start, decode_entities(w, w.token.start, at, False), False)


class Reader:
    """Owns a workspace, in which `read` leaves its results. It is for one thread at a time."""

    def __init__(self) -> None:
        self._memory = mmap.mmap(-1, ctypes.sizeof(_LAYOUT), mmap.MAP_PRIVATE)
        self.workspace: Workspace = _LAYOUT.from_buffer(self._memory)
        w = self.workspace
        self._native: Callable[[], None] | None = None
        self._texts = {
            field: (getattr(w, field), getattr(_LAYOUT, field).offset + _TEXT_LAYOUT.data.offset)
            for field in _TEXTS
        }
        for bit, members in CLASSES.items():
            for byte in members:
                w.classes[byte] |= bit
        w.seed, w.entity_seed, w.name_count = secrets.randbits(62), secrets.randbits(62), 1
        for spelling, fields in list(VOCABULARY.items())[1:]:
            name = w.names[learn_name(w, spelling.encode(), w.seed)]
            for field, value in fields.items():
                setattr(name, field, value)
        w.keywords = w.name_count
        learn_entities(w, html5)
        w.known_names = w.name_count

    def compile(self) -> Callable[[], None]:
        if not self._native:
            self._native = partial(KERNELS.compiled(read_page), self.workspace)
        return self._native

    def read(self, source: bytes, is_quirky: bool) -> None:
        is_interpreted = KERNELS.is_better_interpreted(len(source) / INTERPRETED_BYTES)
        if not (is_interpreted and self.interpret(source, is_quirky)):
            self.load(source, is_quirky, MAX_STEPS)
            self.compile()()

    def interpret(self, source: bytes, is_quirky: bool) -> bool:
        """False if it needs so many steps that the result could differ from the compiled code's."""
        self.load(source, is_quirky, _INTERPRETED_STEPS)
        KERNELS.interpret(read_page, self.workspace)
        return self.workspace.steps < _INTERPRETED_STEPS // 4

    def load(self, source: bytes, is_quirky: bool, steps: int) -> None:
        start, size = _LAYOUT.data.offset, min(len(source), SOURCE_BYTES)
        self._memory[start : start + size] = source[:size]
        self._memory[start + size : start + size + len(_PADDING)] = _PADDING
        self.workspace.size, self.workspace.is_quirky, self.workspace.all_steps = size, is_quirky, steps

    def text(self, field: str) -> str:
        text, start = self._texts[field]
        return self._memory[start : start + text.size].decode("utf-8", "ignore")
