"""What a released spamd stored opens whole."""

import gzip
import json
import subprocess
import sys
import tarfile

import pytest

from spamd.evidence import Evidence
from spamd.model.tokens import Vector
from tests.store.databases import sql
from tests.store.released import BOB, FOLDER, SETTINGS, SIGNED, SPAM, said
from tests.support import evidence_of, letter, made_up, mail, write_corpus

WITH_A_NEW_FAMILY = """
from pathlib import Path
import spamd.model
source = Path(spamd.model.__file__).with_name("tokens.py").read_text()
new = 'Family("new", 1, 10, 1.0, (Run(WORDS, 3),))'
source = source.replace(")\\nFAMILY_STARTS", new + ")\\nFAMILY_STARTS")
import sys, types
tokens = spamd.model.tokens = sys.modules["spamd.model.tokens"] = types.ModuleType("spamd.model.tokens")
exec(source, vars(tokens))
assert tokens.FAMILIES[-1].name == "new"
from spamd.cli import main
main()
"""


@pytest.fixture(params=sorted(FOLDER.iterdir()), ids=lambda folder: folder.name)
def release(request, site):
    site.env |= SETTINGS
    return request.param


def unpack_state(site, release):
    with tarfile.open(release / "state.tar.xz") as archive:
        archive.extraction_filter = getattr(tarfile, "data_filter", None)
        archive.extractall(site.folder)


def assert_it_is_whole(site, release, database):
    then, now = json.loads(gzip.decompress((release / "said.json.gz").read_bytes()))[database], said(site)
    # The model is built again from the labels, by today's learner.
    verdicts = zip(now.pop("verdicts"), then.pop("verdicts"), strict=True)
    for (category, reason, _), (old_category, old_reason, _) in verdicts:
        assert category == old_category
        assert reason == old_reason or {reason, old_reason} == {"model", "neighbours"}
    held = then["held"]
    for rows in ("held", "history", "labels", "settled"):  # they may have gained keys
        now[rows] = [{key: new[key] for key in old} for new, old in zip(now[rows], then[rows], strict=True)]
    assert now == then
    assert now["status"]["ready"] and now["settled"] and held and now["secrets"]

    [(waiting,)] = sql(site, "SELECT vector FROM unreported")
    assert Vector.unpack(waiting).words.tolist() == evidence_of(made_up(False, 200)).vector().words.tolist()
    [(content,)] = sql(site, "SELECT content FROM labels WHERE sender = 'x@pest.example'")
    excerpt = Evidence.unpack(content).excerpt
    assert (excerpt.subject, excerpt.links, excerpt.headers["x-mailer"]) == (
        "Grüße",
        ["pest.example/win"],
        "Blaster 9",
    )

    assert "Already known" in site.mark("ham", mail(letter(2), **SIGNED), BOB)
    site.run("quarantine", "release", held[0]["id"])
    assert site.delivered()[0].endswith(SPAM)


def test_a_state_folder(site, release):
    unpack_state(site, release)
    assert_it_is_whole(site, release, "sqlite")


@pytest.mark.servers
def test_a_postgresql_database(site, release, postgresql):
    url = site.env["SPAMD_DATABASE_URL"] = postgresql.new_database()
    dump = gzip.decompress((release / "postgresql.sql.gz").read_bytes())
    subprocess.run(["psql", "-v", "ON_ERROR_STOP=1", url], input=dump, check=True, capture_output=True)
    assert_it_is_whole(site, release, "postgresql")


def test_a_backup(site, release, either_database):
    site.run("restore", release / "backup.gz")
    assert_it_is_whole(site, release, "sqlite")


def test_a_new_family_of_features_keeps_settled_mail_and_a_ready_site_ready(site, release):
    unpack_state(site, release)
    site.run("status")
    before = (site.state / "model/current").resolve()
    site.command = [sys.executable, "-c", WITH_A_NEW_FAMILY]
    assert json.loads(site.run("status", "--json"))["ready"]
    assert (site.state / "model/current").resolve() != before


def test_evaluating_files_leaves_the_database_in_its_format(site, release):
    unpack_state(site, release)
    site.run("evaluate", "--index", write_corpus(site.folder / "corpus", 6, 4))
    assert sql(site, "SELECT * FROM alembic_version") == [(release.name,)]
