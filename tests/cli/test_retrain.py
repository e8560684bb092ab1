import shutil
import zlib

from spamd.records import Selection
from spamd.store import labels
from tests.support import made_up


def checksums(folder):
    """SQLite's readers make and remove its -wal and -shm files, which say nothing."""
    files = (
        path for path in folder.rglob("*") if path.is_file() and not path.name.endswith(("-wal", "-shm"))
    )
    return {path: zlib.crc32(path.read_bytes()) for path in files}


def test_retrain_swaps_in_a_model_that_scores_the_same(site):
    site.train()
    model, verdict = (site.state / "model/current").resolve(), site.check(made_up(True, 999))
    assert "Rebuilt the model. The model is ready." in site.run("retrain")
    assert (site.state / "model/current").resolve() != model
    assert site.check(made_up(True, 999)) == verdict


def test_a_dry_run_shows_what_labels_taken_back_would_change_and_changes_nothing(site, node):
    site.train()
    ham = [label.id for label in labels.after(node.database, 0, 100) if not label.spam]
    labels.forget(node.database, Selection(ids=ham[:20]))  # which leaves too little ham to be ready
    node.close()
    before = checksums(site.state)
    output = site.run("retrain", "--dry-run")
    assert "would judge 40 of the newest 80 labels differently" in output
    assert "It would agree with 40 of them; the model in use agrees with 80." in output
    assert "... and 20 more" in output
    assert checksums(site.state) == before


def test_a_dry_run_works_beside_the_daemon(site):
    site.train()
    site.start()
    model = (site.state / "model/current").resolve()
    assert "would judge 0 of the newest 100 labels differently" in site.run("retrain", "--dry-run")
    assert (site.state / "model/current").resolve() == model
    assert "rebuilt" not in site.log


def test_a_dry_run_makes_no_model_where_there_is_none(site):
    site.train()
    shutil.rmtree(site.state / "model")
    assert "would judge 40 of the newest 100 labels differently" in site.run("retrain", "--dry-run")
    assert not (site.state / "model").exists()


def test_a_dry_run_makes_no_site(site):
    assert "no labels are stored yet" in site.attempt("retrain", "--dry-run").stderr
    assert not site.state.exists()
