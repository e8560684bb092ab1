"""Whether a script in an archive is part of a project, a web page or a book, by what lies beside it."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from spamd.mail.attachments.kinds import extension

TOKEN_BYTES = 32  # a smaller file proves nothing
PROJECT_FILES = 4  # beside so many files of source, a script may have any name and place

_SOURCE = re.compile(
    r"\.(?:[ch]|cc|[ch]pp|cxx|cs|go|rs|java|kts?|scala|swift|m|py|p[lm]|rb|php|lua|tsx?|jsx|[cm]js|vue|dart|el"
    r"|hs|r|sh|ps[dm]1|sql|tex|tf|patch|diff|gradle|sln|\w+proj|cmake|mk|gemspec|toml|ya?ml)$"
    r"|/(?:makefile(?:\.\w+)?|cmakelists\.txt|configure\.(?:ac|in)|meson\.build|go\.mod|dockerfile"
    r"|(?:package|composer|manifest)\.json|(?:pom|build)\.xml|debian/control)$"
)
_USUAL_NAME = re.compile(
    r"(?:gradlew|mvnw|make|build|configure|bootstrap|test)\.(?:bat|cmd|ps1)|(?:gradle|maven)-wrapper\.jar"
    r"|(?:index|main|app|server|cli|script|utils?|gulpfile|gruntfile)\.js"
)
_USUAL_PLACE = re.compile(
    r"/(?:src|libs?|bin|tests?|scripts?|tools|docs?|examples?|js|static|assets|public|dist|vendor|node_modules)/"
)
_PAGES = ("html", "htm", "xhtml")
_LOADED = re.compile(rb"[\"'/=]([\w.-]+\.js)\b")
_SAVED_FOLDER = re.compile(r"[_.-][^\W_]+/")  # a browser saves `a.html` with `a_files`, `a-Dateien` and so on


class Member(NamedTuple):
    """A file in an archive."""

    path: str
    size: int
    head: bytes | None = None  # None if it could not be read
    may_run: bool = False  # by its mode, which unpacking keeps


class Project:
    def __init__(self, members: Sequence[Member]) -> None:
        heads = {_plain(one.path): one.head or b"" for one in members if one.size >= TOKEN_BYTES}
        pages = {path for path in heads if extension(path) in _PAGES}
        modules = {path for path in heads if extension(path) == "js" and _USUAL_PLACE.search(path)}
        self._sources = set(filter(_SOURCE.search, heads))
        self._web_sources = self._sources | pages | modules | {one for one in heads if one.endswith(".css")}
        self._titles = {path.rpartition(".")[0] for path in pages}
        self._loaded = {name.decode() for path in pages for name in _LOADED.findall(heads[path].lower())}
        self._is_package = any(path.endswith("/package.json") for path in heads)
        self._is_book = bool(pages) and "/meta-inf/container.xml" in heads

    def includes(self, script: Member) -> bool:
        """The odder its name and place, the more source must lie beside it."""
        path = _plain(script.path)
        name = path.rpartition("/")[2]
        is_js = extension(name) == "js"
        if is_js and self._is_used(path, name):
            return True
        sources = self._web_sources if is_js else self._sources
        others = len(sources) - (path in sources)
        is_shell = script.may_run and extension(name) in ("", "sh")
        if is_shell or _USUAL_NAME.fullmatch(name):
            return others >= 1
        if " " not in name and (is_js or _USUAL_PLACE.search(path)):
            return others >= 2
        return others >= PROJECT_FILES

    def _is_used(self, path: str, name: str) -> bool:
        """By a page, a book or an npm package."""
        is_saved = any(path[: folder.start()] in self._titles for folder in _SAVED_FOLDER.finditer(path))
        return is_saved or name in self._loaded or ((self._is_package or self._is_book) and " " not in name)


def _plain(path: str) -> str:
    return "/" + path[-1000:].lower().replace("\\", "/").removeprefix("./")
