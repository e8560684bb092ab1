import os
import subprocess
import sys

import pytest

from spamd import SpamdError
from spamd.mail.html import native, reading

CODE = native.kept_code() or native.make_code()


@pytest.fixture
def folders(tmp_path, monkeypatch):
    """Empty ones: beside the package, and in the user's cache."""
    monkeypatch.setattr(native, "_PACKAGE", tmp_path / "package")
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    return tmp_path / "package" / "__pycache__" / "native", tmp_path / "cache" / "spamd"


@pytest.fixture
def compilations(folders, monkeypatch):
    made = []
    monkeypatch.setattr(native, "_compile", lambda: made.append(CODE) or CODE)
    return made


def shown(reader, source):
    reader.read(source.encode(), True)
    return reader.text("shown")


def test_a_short_command_does_not_wait_for_the_compiler_and_only_the_first_long_one_does(compilations):
    assert shown(reading.Reader(), "<p>a") == "a"
    assert not compilations
    for _ in range(2):
        assert shown(reading.Reader(), " " * reading.INTERPRETED_WORK + "a") == "a"
    assert len(compilations) == 1


def test_python_hands_over_a_short_page_that_is_much_work(compilations):
    rules = "".join(f"b:nth-child({number}){{color:white}}" for number in range(900))
    assert shown(reading.Reader(), f"<style>{rules}</style>{'<b>a</b>' * 900}") == "a"
    assert compilations


def test_code_that_is_damaged_or_of_other_sources_is_not_used(compilations):
    native.make_code()
    native.cache_file().write_bytes(native.cache_file().read_bytes()[:-1])
    assert native.kept_code() is None
    assert native.make_code() == native.kept_code() == CODE
    (native._PACKAGE / "any.py").write_text("changed")
    assert native.kept_code() is None


def test_code_is_never_kept_where_others_can_write(folders, compilations, monkeypatch):
    beside, own = folders
    assert native.cache_file().parent == beside
    beside.parent.chmod(0o777)
    assert native.cache_file().parent == own
    assert own.stat().st_mode & 0o077 == 0
    with monkeypatch.context() as patch:
        patch.setattr(os, "geteuid", lambda: own.stat().st_uid + 1)
        assert native.cache_file() is None
    own.chmod(0o770)
    assert native.make_code() == CODE
    assert not [*beside.iterdir(), *own.iterdir()]


def test_a_compiler_that_fails_gives_a_clear_error(folders, monkeypatch):
    monkeypatch.setattr(native, "_COMPILE", "raise MemoryError")
    with pytest.raises(SpamdError, match="cannot compile the HTML reader: MemoryError"):
        native.make_code()


def test_the_code_checks_its_bounds():
    reader = reading.Reader()
    reader.workspace.keywords = 10**9
    with pytest.raises(IndexError):
        reader.compile()()


def test_the_code_runs_without_numba():
    program = """
import sys
from spamd.mail import html
html.compile_reader()
page = html.read_html("<p style='color:hsl(1e1 9% 9%);transform:rotateX(9deg)'>a")
print(page.text, "numba" in sys.modules)
"""
    assert subprocess.check_output([sys.executable, "-c", program], text=True).split() == ["a", "False"]
