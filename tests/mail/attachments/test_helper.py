"""The helper process: what it cannot do, and how it is kept."""

import json
import os
import signal
import subprocess
import sys
import threading
import time

import psutil
import pytest

from spamd.mail.attachments import pool
from spamd.mail.attachments.contents import LISTED_CHARS, MAX_LISTED, TEXT_CHARS, Contents, Trait
from spamd.mail.attachments.fingerprints import of_bytes
from spamd.mail.attachments.kinds import Kind
from tests.mail.attachments import files
from tests.support import wait_until


@pytest.fixture
def helpers():
    yield (own := pool.Pool())
    own.close()


def read(helpers, data=None, kind=Kind.PDF, seconds=60):
    return helpers.read(kind, data or files.pdf(), time.monotonic() + seconds)[0]


def process_of(helpers):
    [helper] = helpers.helpers
    return psutil.Process(helper.process.pid)


def with_parser(monkeypatch, body):
    """The real helper, in which the reader of RTF does this instead."""
    program = f"""import os, socket, struct, time
from spamd.mail.attachments import helper, rtf
def parser(data): {body}; return rtf.Contents("done")
rtf.read_rtf = parser
helper.main()"""
    monkeypatch.setattr(pool, "PROGRAM", program)


@pytest.mark.parametrize(
    "deed",
    [
        "open(data + b'/secret').read()",
        "os.listdir(data)",
        "os.stat(data)",
        "open(data + b'/new', 'w')",
        "os.unlink(data + b'/secret')",
        "os.rename(data + b'/secret', data + b'/new')",
        "os.truncate(data + b'/secret', 0)",
        "os.close(2); open(data + b'/secret')",
        "socket.socket()",
        "os.fork() or os._exit(0)",
        "os.execv('/bin/true', ['true'])",
        f"os.kill({os.getpid()}, 0)",
        "bytearray(2**28)",
    ],
    ids=lambda deed: deed.replace(str(os.getpid()), "parent"),
)
def test_a_parser_can_reach_nothing(helpers, monkeypatch, tmp_path, deed):
    (tmp_path / "secret").write_text("kept")
    with_parser(monkeypatch, f"data == b'harmless' or exec({deed!r})")
    assert read(helpers, b"harmless", Kind.RTF).text == "done"
    first = process_of(helpers)
    assert read(helpers, bytes(tmp_path), Kind.RTF) == Contents(traits=[Trait.UNREADABLE])
    assert first.status() != psutil.STATUS_ZOMBIE
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"secret": "kept"}


def test_it_inherits_no_descriptor_and_no_environment(helpers, monkeypatch, tmp_path):
    monkeypatch.setenv("SPAMD_WEB__TOKEN", "secret")
    with (tmp_path / "state").open("w") as state:
        os.set_inheritable(state.fileno(), True)
        read(helpers)
    helper = process_of(helpers)
    assert helper.num_fds() == 3
    names = {name for name in helper.environ() if not name.startswith("glibc.")}  # glibc splits its own
    assert names <= {"LC_ALL", "GLIBC_TUNABLES", "LD_LIBRARY_PATH"}


def test_it_starts_when_needed_and_is_used_again(helpers):
    assert not helpers.helpers
    read(helpers)
    first = process_of(helpers)
    assert read(helpers, b"%PDF-1.4 and no more").traits == [Trait.UNREADABLE]
    assert "parcel" in read(helpers).text
    assert process_of(helpers) == first


def test_the_latest_files_are_not_read_again_unless_that_failed(helpers, monkeypatch):
    monkeypatch.setattr(pool, "REMEMBERED", 2)
    first, second, third, broken = files.pdf("One"), files.pdf("Two"), files.pdf("Three"), b"%PDF-1.4"
    really_read, original = [], helpers.read
    monkeypatch.setattr(helpers, "read", lambda *asked: really_read.append(asked[1]) or original(*asked))
    answers = [
        helpers.recall_or_read(Kind.PDF, data, of_bytes(data), time.monotonic() + 60)
        for data in (first, second, first, broken, broken, third, first, second)
    ]
    assert really_read == [first, second, broken, broken, third, second]
    assert answers[0] == answers[2] == answers[6] and "One" in answers[6][0].text


def test_it_is_replaced_before_its_memory_has_grown(helpers, monkeypatch):
    monkeypatch.setattr(pool, "MOST_FILES", 2)
    read(helpers)
    first = process_of(helpers)
    assert all("parcel" in read(helpers).text for _ in range(2))
    assert not first.is_running()


def test_one_that_was_killed_while_idle_is_not_held_against_the_next_file(helpers):
    read(helpers)
    (first := process_of(helpers)).kill()
    wait_until(lambda: first.status() == psutil.STATUS_ZOMBIE)
    assert "parcel" in read(helpers).text


@pytest.mark.parametrize(
    ("body", "trait"),
    [
        ("os._exit(1)", Trait.UNREADABLE),
        ("sum(range(10**12))", Trait.TIMEOUT),
        ("os.write(1, struct.pack('!dI', 0, 2**31))", Trait.UNREADABLE),
        ("os.write(1, struct.pack('!dI', 0, 2) + b'{}')", Trait.UNREADABLE),
    ],
)
def test_a_parser_that_dies_spins_or_lies_is_replaced(helpers, monkeypatch, body, trait):
    with_parser(monkeypatch, body)
    assert read(helpers, b"any", Kind.RTF).traits == [trait]
    assert "parcel" in read(helpers).text


def test_a_stalled_helper_delays_no_other_file_and_is_no_fault_of_its_own(helpers):
    read(helpers)
    (stalled := process_of(helpers)).send_signal(signal.SIGSTOP)
    late = []
    (waiting := threading.Thread(target=lambda: late.append(read(helpers, seconds=3)))).start()
    wait_until(lambda: not helpers._idle)
    assert "parcel" in read(helpers).text
    waiting.join()
    assert late[0].traits == [Trait.POSTPONED]
    assert not stalled.is_running()


def test_nothing_is_parsed_where_the_helper_cannot_be_confined(helpers, monkeypatch, caplog):
    monkeypatch.setattr(pool, "PROGRAM", f"sys.modules['pyseccomp'] = None; {pool.PROGRAM}")
    assert read(helpers) == read(helpers) == Contents(traits=[Trait.POSTPONED])
    [complaint] = caplog.messages
    assert "pyseccomp" in complaint


@pytest.mark.parametrize(
    ("end", "is_tried_again"), [("os.kill(os.getpid(), 9)", True), ("sys.exit(1)", False)]
)
def test_only_a_helper_that_fails_by_itself_as_it_starts_earns_a_rest(
    helpers, monkeypatch, end, is_tried_again
):
    with monkeypatch.context() as first:
        first.setattr(pool, "PROGRAM", f"import os; {end}")
        assert read(helpers) == Contents(traits=[Trait.POSTPONED])
    assert ("parcel" in read(helpers).text) == is_tried_again


def test_a_fork_gets_its_own_helper_and_each_ends_with_its_parent():
    program = """import os, time
from spamd.mail.attachments.pool import POOL, Kind
def read():
    text = POOL.read(Kind.RTF, b"{\\\\rtf1 word}", time.monotonic() + 60)[0].text
    print(text, *(helper.process.pid for helper in POOL.helpers), flush=True)
read()
if os.fork():
    os.wait()
read()
os._exit(0)"""
    lines = subprocess.run(
        [sys.executable, "-c", program], capture_output=True, text=True
    ).stdout.splitlines()
    before, forked, after = (line.split() for line in lines)
    assert before == after != forked
    assert before[0] == forked[0] == "word"

    def has_ended(pid):
        try:
            return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    wait_until(lambda: has_ended(int(before[1])) and has_ended(int(forked[1])))


@pytest.mark.parametrize(
    "answer",
    [
        b"\x80",
        b"[" * 100_000,
        b'[1, [], [], [], [], "", 0, ""]',
        b'["", [[]], [], [], [], "", 0, ""]',
        b'["", [], [], [], ["trusted"], "", 0, ""]',
        b'["", [], [], [], [], "00", 0, ""]',
        b'["", [], [], [], [], "", Infinity, ""]',
    ],
    ids=range(7),
)
def test_an_answer_of_another_shape_is_refused(answer):
    with pytest.raises(ValueError):
        Contents.unpack(answer)


def test_an_answer_is_cut_to_size():
    links = [f"{number}" * 1000 for number in range(10, 500)]
    found = Contents.unpack(json.dumps(["\ud800" * 10**5, links, [], [], [], "", 0, ""]).encode())
    assert found.text == "?" * TEXT_CHARS
    assert [len(link) for link in found.links] == [LISTED_CHARS] * MAX_LISTED
