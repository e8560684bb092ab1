"""The tokenizer against the standard's state machine, written out slowly and plainly."""

import html
import string

from hypothesis import given, settings
from hypothesis import strategies as st

from spamd.mail.html import entities, names, reading, tokens

BLANK = " \t\n\r\f"
READER = reading.Reader()


def plain_tag(source, at):
    """Its name, its attributes and where it ends; None if it is cut off (HTML 13.2.5.8 and 32 to 40)."""
    state, name, attributes = "tag name", "", []
    while at < len(source):
        char, at = source[at], at + 1
        if state in ('"', "'"):
            if char == state:
                state = "before name"
            else:
                attributes[-1][1] += char
        elif char == ">":
            first = {}
            for key, value in attributes:
                first.setdefault(key.lower(), value)
            return name.lower(), list(first.items()), at
        elif state == "before value":
            if char not in BLANK:
                state, at = (char, at) if char in "\"'" else ("bare value", at - 1)
        elif char in BLANK:
            state = "after name" if state in ("name", "after name") else "before name"
        elif state == "bare value":
            attributes[-1][1] += char
        elif char == "/":
            state = "before name"
        elif state == "tag name":
            name += char
        elif char == "=" and state != "before name":
            state = "before value"
        elif state == "name":
            attributes[-1][0] += char
        else:
            state = "name"
            attributes.append([char, ""])
    return None


COMMENT_STATES = {  # HTML 13.2.5.43 to 52; any other character leads to "comment"
    "start": {"-": "start dash", ">": "done"},
    "start dash": {"-": "end", ">": "done"},
    "comment": {"-": "end dash"},
    "end dash": {"-": "end"},
    "end": {"-": "end", "!": "end bang", ">": "done"},
    "end bang": {"-": "end dash", ">": "done"},
}


def plain_comment(source, at):
    state = "start"
    while at < len(source) and state != "done":
        state, at = COMMENT_STATES[state].get(source[at], "comment"), at + 1
    return at


def plain_tokens(source):
    found, at = [], 0
    while at < len(source):
        rest = source[at:]
        is_end = rest.startswith("</")
        if rest[0] == "<" and rest[1 + is_end :][:1] in set(string.ascii_letters):
            if not (tag := plain_tag(source, at + 1 + is_end)):
                return [*found, ("comment",)]
            name, attributes, at = tag
            pairs = [(number_of(key), value) for key, value in attributes]
            found.append(("end", number_of(name)) if is_end else ("start", number_of(name), pairs))
        elif rest.startswith("<!--"):
            found.append(("comment",))
            at = plain_comment(source, at + 4)
        elif rest.startswith(("<!", "<?", "</")) and rest != "</":
            found.append(("comment",))
            at += len(rest.partition(">")[0]) + 1
        else:
            before = found.pop()[1] if found and found[-1][0] == "text" else ""
            found.append(("text", before + rest[0]))
            at += 1
    return found


def number_of(name):
    return names.learn_name(READER.workspace, name.encode(), READER.workspace.seed)


def loaded(source):
    READER.load(source.encode(), False, 0)
    names.forget_names(READER.workspace)
    READER.workspace.attribute_count = 0
    return READER.workspace


def text_of(w, span):
    return bytes(w.data[span.start : span.end]).decode()


def our_tokens(source):
    w, at = loaded(source), 0
    while at < w.size:
        at = tokens.read_token(w, at)
        pairs = [
            (one.name, text_of(w, one)) for one in w.attributes[w.token.first_attribute : w.attribute_count]
        ]
        yield {
            tokens.CHARACTERS: ("text", text_of(w, w.token)),
            tokens.START_TAG: ("start", w.token.name, pairs),
            tokens.END_TAG: ("end", w.token.name),
            tokens.COMMENT: ("comment",),
        }[w.token.kind]


def joined(*pieces):
    return st.lists(st.sampled_from(pieces), max_size=25).map("".join)


@settings(derandomize=True, deadline=None, max_examples=1500)
@given(joined(*"<>/=\"'-!? \naBé&\0", "<a", "<a ", "</B", "<!--", "-->", "--!>", " a=", "='"))
def test_tokens_are_those_of_the_standard(source):
    assert list(our_tokens(source)) == plain_tokens(source)


@settings(derandomize=True, deadline=None, max_examples=500)
@given(
    joined(
        *"&;é ",
        "&#",
        "&#x",
        "&amp",
        "&not",
        "in",
        "&AMP",
        "&nvlt;",
        "&#150",
        "&#x1F600",
        "&#xd800",
        "&#9999999",
        "g",
    )
)
def test_entities_are_decoded_as_pythons_library_does(source):
    w = loaded(source)
    end = entities.decode_entities(w, 0, w.size, False)
    assert bytes(w.data[:end]).decode() == html.unescape(source)
