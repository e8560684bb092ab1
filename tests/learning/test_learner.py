"""The learner and its files, a step at a time."""

import os
import shutil

import pytest

from spamd import StoreError
from spamd.cache import model_files
from spamd.cache.model_files import WRITING, Model
from spamd.learning import learner
from spamd.learning.labels import report
from spamd.learning.learner import Learner, catch_up
from spamd.records import Selection, Source
from spamd.store import labels
from tests.store.databases import sql
from tests.store.rows import label
from tests.support import evidence_of, made_up


@pytest.fixture
def taught(node):
    for number in range(6):
        report(node, made_up(number % 2, number), "", spam=bool(number % 2), source=Source.MARK)
    return node


def acquire(node):
    return Learner.acquire(node)


def learned(node):
    return int((node.model.classifier.examples.about["label"] > 0).sum())


def log_odds(node):
    node.refresh()
    return node.model.classifier.read(evidence_of(made_up(True, 99)).vector()).log_odds


def test_a_node_has_one_learner_at_a_time(node):
    with acquire(node):
        assert acquire(node) is None
    with acquire(node) as second:
        assert not second.step()


def test_a_model_that_a_crash_left_half_taught_is_replaced(taught):
    before, crashed = log_odds(taught), Model.current(taught.settings.state_dir, writable=True)
    crashed.state, crashed.progress = WRITING, crashed.progress._replace(last_label=3)
    catch_up(taught)
    assert log_odds(taught) == before and crashed.retired


def test_a_model_from_before_a_reboot_is_replaced(taught, monkeypatch):
    old = taught.model
    monkeypatch.setattr(model_files, "_this_boot", lambda: 1)
    catch_up(taught)
    assert old.retired


@pytest.mark.parametrize("change", ["site = 7", "last_label = 5"])
def test_the_old_model_serves_until_a_restored_database_is_learned(site, taught, monkeypatch, change):
    monkeypatch.setattr(learner, "SLICE", 1)
    sql(site, "DELETE FROM labels WHERE id = 6")
    sql(site, f"UPDATE progress SET {change}")
    sizes = set()
    with acquire(taught) as following:
        while following.follow():
            sizes.add(learned(taught))
    assert sizes == {6, 5}


def test_an_unreadable_label_is_left_out(taught, caplog):
    labels.add(taught.database, [label("damaged", mailbox="")])
    report(taught, made_up(True, 7), "", spam=True, source=Source.MARK)
    assert learned(taught) == 7
    assert "label 7 cannot be read" in caplog.text


def test_learning_goes_on_while_there_is_no_room_for_a_rebuild(taught, monkeypatch):
    usage = shutil.disk_usage("/")._replace(free=model_files.MODEL_BYTES // 2)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: usage)
    labels.ask_for_retrain(taught.database)
    with acquire(taught) as following:
        assert not following.step()
        labels.add(
            taught.database, [labels.after(taught.database, 0, 1)[0]._replace(identity="new", source="train")]
        )
        assert following.step()
    assert learned(taught) == 7


def test_a_model_cut_short_is_replaced_without_touching_its_map(taught):
    before = log_odds(taught)
    with acquire(taught) as following:
        os.truncate(following.model.folder / "numbers", 0)
        following.finish()
    assert log_odds(taught) == before


def test_a_state_folder_that_was_copied_without_its_links_works(taught):
    before, link = log_odds(taught), taught.settings.state_dir / "model/current"
    folder = link.resolve()
    link.unlink()
    folder.rename(link)
    labels.ask_for_retrain(taught.database)
    catch_up(taught)
    assert link.is_symlink() and log_odds(taught) == before


def test_a_fault_in_learning_leaves_the_ready_model_in_use(taught, monkeypatch):
    def fail(*_):
        raise ValueError

    before = log_odds(taught)
    labels.add(taught.database, [label("new")])
    monkeypatch.setattr(learner.teaching, "teach", fail)
    with acquire(taught) as following:
        while following.step():
            pass
    assert log_odds(taught) == before


def test_a_rebuild_loses_nothing_when_the_database_fails_halfway(taught, monkeypatch):
    def fail(_):
        raise StoreError("down")

    monkeypatch.setattr(learner, "SLICE", 3)
    labels.ask_for_retrain(taught.database)
    with acquire(taught) as following:
        assert following.step(hurry=True)
        labels.forget(taught.database, Selection(ids=[6]))
        following.follow_all()
        with monkeypatch.context() as patch, pytest.raises(StoreError):
            patch.setattr(labels, "all_ids", fail)
            following.step(hurry=True)
        old = following.model
        while following.model is old:
            following.step(hurry=True)
        assert following.model.profiles.get("").labels["id"].tolist() == [1, 2, 3, 4, 5]
