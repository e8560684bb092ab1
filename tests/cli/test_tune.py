import pytest

from spamd.config import load_settings
from tests.support import write_corpus


def test_enough_ham_gives_lines_for_the_configuration(site):
    index = write_corpus(site.folder / "corpus", ham=160, spam=60)
    output = site.run("tune", "--false-positives", "5%", "--index", index)
    assert "This mail supports the budget of 5%" in output
    assert "No other k is clearly better than the present 5." in output
    assert not site.state.exists()
    (site.folder / "spamd.toml").write_text(output[output.index("[thresholds]") :])
    pasted = load_settings(environment=site.env)
    assert (pasted.thresholds.quarantine, pasted.thresholds.spam, pasted.model.neighbours) == (0.5, 0.99, 5)


def test_too_little_stored_ham_is_said_and_lowers_nothing(site):
    site.train()
    output = site.run("tune", "--false-positives", "0.001")
    assert "too little ham to support a budget of 0.1%: 10 were judged, and it takes at least 3,688" in output
    assert "quarantine = 0.9\n" in output


@pytest.mark.parametrize(
    ("budget", "complaint"),
    [
        ("0.1", "ambiguous; write 0.1% or 10%"),
        ("1", "ambiguous; write 1%"),
        ("0", "a rate of zero"),
        ("100%", "to 50%"),
        ("-1%", "such as 0.1% or 0.001"),
        ("nan", "such as 0.1% or 0.001"),
        ("0.1%", "no labels are stored yet"),
    ],
)
def test_bad_input_is_explained(site, budget, complaint):
    done = site.attempt("tune", "--false-positives", budget)
    assert done.returncode != 0
    assert complaint in done.stderr
