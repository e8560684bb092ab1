"""How much caught spam stays caught in disguise: python -m bench.disguises [CORPUS+CORPUS ...]"""

import sys

from tests.evaluation.disguises import DISGUISES, SITES, trial


def column(site: str) -> list[str]:
    with trial(site.split("+")) as one:
        caught = [f"{one.still_caught(disguise):.1f}%" for disguise in DISGUISES]
        return [site, "---", str(len(one.spam)), *caught, f"{one.ham_called_padded()} of {len(one.ham):,}"]


def main() -> None:
    names = [disguise.__name__.replace("_", " ").capitalize() for disguise in DISGUISES]
    headings = ["Trained on", "---", "Caught spam tried", *names, "Ham flagged by a passage"]
    sites = sys.argv[1:] or ["+".join(corpora) for corpora in SITES]
    for row in zip(headings, *map(column, sites), strict=True):
        print(f"| {' | '.join(row)} |")


if __name__ == "__main__":
    main()
