"""Which files are programs. One takes its message out of the ham class, so source code must not count."""

import re
from collections.abc import Iterable, Sequence
from os.path import commonprefix
from typing import NamedTuple

from spamd.mail import mime
from spamd.mail.attachments.kinds import (
    HEAD_BYTES,
    PROGRAMS,
    SCRIPTS,
    Kind,
    as_saved,
    extension,
    is_executable,
    kind_of,
)
from spamd.mail.attachments.names import every_file, head_of, names_of

PROJECT_FILES = 5  # with so many files of code, a project's scripts may have any name and place

# A double click opens these in an editor. People send them as source, so they count only in disguise.
_INTERPRETED = {"sh", "bash", "zsh", "py", "pl", "rb"}
_DISGUISE = re.compile(
    r"(?i)(?:\.(?:pdf|docx?|xlsx?|pptx?|rtf|od[ts]|txt|jpe?g|png|gif|mp[34]|zip)[\s_.]*|\s{3})\.\w+$"
)
_DOMAIN = re.compile(r"[\s@!]|\..+\.")
_SOURCE = re.compile(
    r".+\.(?:[ch]|cc|[ch]pp|cxx|cs|go|rs|java|kts?|scala|swift|m|py|p[lm]|rb|php|lua|tsx?|jsx|vue|dart|el|hs"
    r"|gradle|sln|\w+proj|cmake|gemspec)|makefile(?:\.\w+)?|cmakelists\.txt|configure\.(?:ac|in)|meson\.build"
    r"|(?:package|composer|manifest)\.json|(?:pom|build)\.xml|(?:cargo|pyproject)\.toml|go\.mod|dockerfile"
)
_WEB_ADDRESS = re.compile(rb"(?im)^URL=https?://")
_FILE_ADDRESS = re.compile(rb"(?im)^[ \t]*+URL[ \t]*+=(?!https?://)|\\\\|file:")
_PAGES = ("html", "htm", "xhtml")
_USUAL_SCRIPT = re.compile(
    r"(?:.*/)?(?:(?:src|lib|libs|bin|tests?|scripts?|tools|docs?|examples?|js|static|assets|public|dist"
    r"|vendor|node_modules|wrapper|\.git)/.*"
    r"|(?:gradlew|mvnw|make|build|configure|autogen|bootstrap|test)(?:\.\w+)?|run\.sh|install[.-]sh"
    r"|(?:index|main|app|server|cli|script|utils?|gulpfile|gruntfile|\.\w+rc|.+\.(?:config|test|min))\.js)"
)


class Member(NamedTuple):
    """A file in an archive."""

    path: str
    head: bytes | None = None  # None if it could not be read
    may_run: bool = False  # by its mode, which unpacking keeps


def program_among(parts: Iterable[mime.Part]) -> str | None:
    """The name of the first file that is a program by its name or its first bytes. It may be empty."""
    for part in every_file(parts):
        head = head_of(part)
        # An attached message is often named after its subject, which may end in anything.
        is_subject = part.media_type in mime.EMBEDDED and kind_of("", head) is Kind.MAIL
        for name in names_of(part):
            runs = _is_program(name, head) or _is_script(name, head)
            if runs and (not is_subject or _DISGUISE.search(name)):
                return name
    return None


def program_inside(members: Sequence[Member]) -> str:
    """The path of the first member that is a program. Empty if there is none."""
    scripts = []
    for path, head, may_run in members:
        name = as_saved(path)
        if _is_program(name, head) or ".app/contents/macos/" in path.lower():
            return path or "a file"
        is_command = may_run and extension(name) in ("", "sh") and (head or b"").startswith(b"#!")
        if is_command or _is_script(name, head):
            scripts.append(path)
    if not scripts:
        return ""
    company = _Company([_plain(member.path) for member in members])
    return next((path for path in scripts if not company.explains(_plain(path))), "")


def _is_program(name: str, head: bytes | None) -> bool:
    """Whatever lies beside it."""
    ending = extension(name)
    if ending in PROGRAMS or (head and is_executable(head)):
        return True
    if ending == "com" and not _DOMAIN.search(name):  # `example.com` may be a zone file or a log
        return head is None or kind_of("", head) is Kind.OTHER
    return (ending in SCRIPTS or ending in _INTERPRETED or ending == "com") and bool(_DISGUISE.search(name))


def _is_script(name: str, head: bytes | None) -> bool:
    """A bookmark is only a link, unless it points at a file."""
    if extension(name) == "url" and head and len(head) < HEAD_BYTES:
        return not _WEB_ADDRESS.search(head) or bool(_FILE_ADDRESS.search(head))
    return extension(name) in SCRIPTS


def _plain(path: str) -> str:
    return path.lower().replace("\\", "/")


class _Company:
    """What else an archive holds, which may show that a script is part of a project, a page or a book."""

    def __init__(self, paths: list[str]) -> None:
        names = [path.rpartition("/")[2] for path in paths]
        self._root = commonprefix(paths).rfind("/") + 1  # noqa: RUF071
        self._sources = sum(1 for name in names if _SOURCE.fullmatch(name))
        self._code = self._sources + sum(extension(name) in ("js", "sh") for name in names)
        self._pages = {path.rpartition(".")[0] for path in paths if extension(path) in _PAGES}
        self._is_book = "mimetype" in paths and any(path.startswith("meta-inf/") for path in paths)

    def explains(self, script: str) -> bool:
        is_usual = bool(_USUAL_SCRIPT.fullmatch(script[self._root :][-300:]))
        if self._sources and (is_usual or self._code >= PROJECT_FILES):
            return True
        if extension(script) != "js":
            return False
        # A browser saves `a.html` with a folder `a_files`, or `a-Dateien` and so on.
        folders = re.finditer(r"[_.-][^\W_]+/", script[:1000])
        is_saved = any(script[: folder.start()] in self._pages for folder in folders)
        return is_saved or (is_usual and bool(self._pages)) or (self._is_book and "/" in script)
