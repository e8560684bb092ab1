import os
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from spamd import SpamdError, model
from spamd.kernels import native
from spamd.mail.html import KERNELS, reading
from spamd.model import table
from spamd.model.neighbours import among, cosines, likeliest

CODE = native.kept_code(KERNELS) or native.make_code(KERNELS)


@pytest.fixture
def folders(tmp_path, monkeypatch):
    """Empty ones: beside the package, and in the user's cache."""
    monkeypatch.setattr(KERNELS, "folder", tmp_path / "package")
    monkeypatch.setattr(KERNELS, "_native", None)
    monkeypatch.setattr(KERNELS, "_interpreted_seconds", 0.0)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    return tmp_path / "package" / "__pycache__" / "native", tmp_path / "cache" / "spamd"


@pytest.fixture
def compilations(folders, monkeypatch):
    made = []
    monkeypatch.setattr(native, "_compile", lambda _: made.append(CODE) or CODE)
    return made


def shown(reader, source):
    reader.read(source.encode(), True)
    return reader.text("shown")


def test_a_short_command_does_not_wait_for_the_compiler_and_only_the_first_long_one_does(compilations):
    assert shown(reading.Reader(), "<p>a") == "a"
    assert not compilations
    for _ in range(2):
        KERNELS._native = None
        assert shown(reading.Reader(), " " * reading.INTERPRETED_BYTES + "a") == "a"
    assert len(compilations) == 1


def test_python_hands_over_a_short_page_that_is_much_work(compilations):
    rules = "".join(f"b:nth-child({number}){{color:white}}" for number in range(900))
    assert shown(reading.Reader(), f"<style>{rules}</style>{'<b>a</b>' * 900}") == "a"
    assert compilations


def test_code_that_is_damaged_or_of_other_sources_is_not_used(compilations):
    native.make_code(KERNELS)
    native.cache_file(KERNELS).write_bytes(native.cache_file(KERNELS).read_bytes()[:-1])
    assert native.kept_code(KERNELS) is None
    assert native.make_code(KERNELS) == native.kept_code(KERNELS) == CODE
    (KERNELS.folder / "any.py").write_text("changed")
    assert native.kept_code(KERNELS) is None


def test_code_is_never_kept_where_others_can_write(folders, compilations, monkeypatch):
    beside, own = folders
    assert native.cache_file(KERNELS).parent == beside
    beside.parent.chmod(0o777)
    assert native.cache_file(KERNELS).parent == own
    assert own.stat().st_mode & 0o077 == 0
    with monkeypatch.context() as patch:
        patch.setattr(os, "geteuid", lambda: own.stat().st_uid + 1)
        assert native.cache_file(KERNELS) is None
    own.chmod(0o770)
    assert native.make_code(KERNELS) == CODE
    assert not [*beside.iterdir(), *own.iterdir()]


def test_a_compiler_that_fails_gives_a_clear_error(folders, monkeypatch):
    monkeypatch.setattr(native, "_COMPILE", "raise MemoryError")
    with pytest.raises(SpamdError, match="cannot compile the HTML reader: MemoryError"):
        native.make_code(KERNELS)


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


def test_an_array_that_cannot_be_used_is_refused():
    model.KERNELS.load()
    rows, ids = np.zeros((2, 3), np.float32), np.array([0, 2], np.uint32)
    with pytest.raises(IndexError):
        table.store(rows.copy(), ids, rows)
    with pytest.raises(ValueError, match="contiguous"):
        table.store(np.zeros((3, 6), np.float32)[:, :3], ids, rows)
    with pytest.raises(IndexError, match="another size"):
        table.store(np.zeros((3, 3)), ids, rows)
    with pytest.raises(BufferError):
        table.store(bytes(36), ids, rows)


def test_threads_may_make_the_first_call_together():
    program = """
from concurrent.futures import ThreadPoolExecutor
from spamd.model.tokens import vectorise
print({len(one.words) for one in ThreadPoolExecutor(4).map(vectorise, ["three little words"] * 400)})
"""
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "{3}\n"


def test_an_example_that_was_just_removed_is_like_nothing():
    ids = np.arange(3, dtype=np.uint32)
    assert cosines(ids, [ids[:0], ids], lambda some: np.ones(len(some), np.float32)) == pytest.approx([0, 1])


SCORES = """
import sys
from spamd import kernels, model
from spamd.model import classifier, passages, personal, tokens
if sys.argv[1]:
    model.KERNELS.is_kept, kernels.INTERPRETED_SECONDS = lambda: False, 1e9
learner, own = classifier.Classifier(), personal.Corrections()
for number in range(40):
    text = " ".join(f"{word * (number % 7 + 1) % 90}Fr\\u0435e, \\u597d" for word in range(number))
    reading = learner.read(vector := tokens.vectorise(f"No. {number}", text, ["to bob"], "<p>"))
    near = [round(one.similarity, 4) for one in learner.nearest(vector, 3)]
    print(*near, score := own.applied_to(reading), passages.worst_passage(learner, text).weight)
    assert type(score) is float
    own = personal.Corrections.unpack(own.after(reading, 0.1 / (1 + abs(score))).pack())
    learner.learn(reading, spam=number % 7 < 3, label=number)
assert ("llvmlite" in sys.modules) != bool(sys.argv[1])
"""


def test_python_and_the_machine_code_give_one_model():
    compiled, interpreted = (
        [*map(float, subprocess.check_output([sys.executable, "-c", SCORES, how]).split())]
        for how in ("", "interpreted")
    )
    assert len(set(compiled)) > 50 and compiled == pytest.approx(interpreted, abs=1e-6)


@settings(derandomize=True, deadline=None)
@given(*[st.sets(st.integers(0, 300), max_size=200)] * 2)
def test_sorted_ids_are_matched_as_sets_are(ours, theirs):
    shared = among(np.array(sorted(ours), np.uint32), np.array(sorted(theirs), np.uint32))
    assert shared.tolist() == [one in theirs for one in sorted(ours)]


@settings(derandomize=True, deadline=None)
@given(st.lists(st.integers(0, 5)), st.integers(1, 9))
def test_the_likeliest_are_the_highest_and_then_the_last(equal, count):
    ranked = sorted(range(len(equal)), key=lambda place: (equal[place], place), reverse=True)
    assert likeliest(np.array(equal, np.uint8), count) == ranked[:count]
