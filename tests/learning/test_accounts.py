"""Training on accounts again and again."""

from contextlib import suppress

import pytest

from spamd.learning import accounts, labels
from spamd.records import SITE, Selection, Source
from spamd.sources import parallel
from spamd.sources.accounts import local_folders
from spamd.sources.stored import Stored
from tests.sources.stores import note, write

ANN, BOB = "ann@example.com", "bob@example.com"


@pytest.fixture
def root(tmp_path):
    for user in ANN, BOB:
        write(
            tmp_path / "root" / user,
            {"cur/1:2,": note(f"{user} ham"), ".Junk/cur/2:2,": note(f"{user} spam")},
        )
    return tmp_path / "root"


def train(spamd, root, advance=lambda _: None):
    """How many were read, and how many learned."""
    plan, read = accounts.Plan(spamd.node), 0
    for home in sorted(root.iterdir()):
        folders = local_folders(home, print)
        read += plan.add(home.name, [[(one.spam, stored) for stored in one.messages] for one in folders])
    trained = plan.carry_out(advance)
    return read, trained.ham + trained.spam


def said(spamd, user):
    return {label.subject: label.spam for label in labels.newest(spamd.node, Selection(user), 1000)}


def test_a_second_run_reads_only_what_is_new_or_has_changed_class(spamd, root, monkeypatch):
    assert train(spamd, root) == (4, 4)
    (root / BOB / "cur/1:2,").rename(root / BOB / "cur/1:2,S")
    with monkeypatch.context() as patch:
        patch.setattr(Stored, "read", pytest.fail)
        assert train(spamd, root) == (0, 0)
    write(root / BOB, {"cur/3:2,": note("new")})
    (root / BOB / ".Junk/cur/2:2,").rename(root / BOB / "cur/2:2,")
    assert train(spamd, root) == (2, 2)
    assert said(spamd, BOB) == {f"{BOB} ham": False, f"{BOB} spam": False, "new": False}


@pytest.mark.parametrize("reporter", [BOB, SITE])
@pytest.mark.parametrize("was_trained", [False, True])
def test_a_report_stands(spamd, root, reporter, was_trained):
    if was_trained:
        train(spamd, root)
    labels.report(spamd.node, note(f"{BOB} ham"), reporter, spam=True, source=Source.WEB)
    labels.forget(spamd.node, Selection(BOB, source=Source.TRAIN))
    train(spamd, root)
    assert said(spamd, reporter)[f"{BOB} ham"] is True
    assert said(spamd, BOB).get(f"{BOB} ham") is not False


def test_a_message_in_both_inbox_and_junk_stays_ham(spamd, root, monkeypatch):
    monkeypatch.setattr(parallel, "CHUNK", 1)
    write(root / BOB, {"cur/0:2,": note("a"), ".Junk/cur/9:2,": note("a")})
    write(root / BOB, {"cur/9:2,": note("b"), ".Junk/cur/0:2,": note("b")})
    monkeypatch.setattr(accounts.bulk, "READERS", 1)
    train(spamd, root)
    assert train(spamd, root) == (0, 0)
    assert (said(spamd, BOB)["a"], said(spamd, BOB)["b"]) == (False, False)


def test_an_interrupted_run_goes_on_where_it_stopped(spamd, root, monkeypatch):
    def interrupt(_):
        raise KeyboardInterrupt

    monkeypatch.setattr(parallel, "CHUNK", 3)
    with suppress(KeyboardInterrupt):
        train(spamd, root, interrupt)
    assert train(spamd, root) == (1, 1)


@pytest.mark.parametrize("content", [b"", b"not a database" * 100])
def test_losing_the_list_of_identities_costs_only_time(spamd, root, content):
    train(spamd, root)
    (spamd.node.settings.state_dir / "identities.db").write_bytes(content)
    assert [train(spamd, root) for _ in range(2)] == [(4, 0), (0, 0)]


def test_accounts_take_turns_and_each_turn_has_both_classes(spamd, root, monkeypatch):
    monkeypatch.setattr(accounts, "TURN", 4)
    for user in ANN, BOB:
        write(
            root / user,
            {f"{box}/1{n}:2,": note(f"{box} {n}") for box in ("cur", ".Junk/cur") for n in range(5)},
        )
    train(spamd, root)
    order = labels.newest(spamd.node, Selection(), 100)[::-1]
    assert [label.mailbox for label in order] == ([ANN] * 4 + [BOB] * 4) * 3
    assert [label.spam for label in order] == [False, True] * 12
