"""Whether tuned thresholds keep their budget on later mail: python -m bench.tuning

Each corpus is tuned on its first half, as `spamd tune` would, and judged on its second half.
"""

from spamd.config import Settings
from spamd.evaluation import measures, tuning
from spamd.evaluation.samples import read_sample
from spamd.sources.files import read_index
from tests.support import corpus, nowhere

CORPORA = ("spamassassin", "enron1", "enron3", "enron5")
BUDGETS = (0.001, 0.005, 0.01)
HEADINGS = (
    *("Corpus", "Budget", "Enough ham", "k", "Quarantine from", "Stated interval"),
    *("Second half: ham flagged", "Kept", "Spam missed"),
)


def rows(name: str) -> list[tuple[object, ...]]:
    settings, entries = Settings(), read_index(corpus(name) / "index", any_text=True)
    samples = (read_sample(stored.read(), spam, stored.name, nowhere()) for spam, stored in entries)
    # A score depends on earlier mail alone, so the first half of one replay is a replay of the first half.
    replayed = list(tuning.replay_for_each_k(samples, settings))
    first, second = replayed[: len(replayed) // 2], replayed[len(replayed) // 2 :]
    found: list[tuple[object, ...]] = []
    for budget in BUDGETS:
        advice = tuning.advise(first, budget, settings.model.neighbours)
        stated = advice.quarantine.ham_flagged.estimate
        later = measures.cut_at([one[advice.neighbours] for one in second], advice.quarantine.threshold)
        flagged = later.ham_flagged
        found.append(
            (
                *(name, f"{100 * budget:g}%", "yes" if stated.high <= 100 * budget else "no"),
                *(advice.neighbours, later.threshold, f"{stated.low:.2f} to {stated.high:.2f}%"),
                f"{flagged.percent:.2f}% ({flagged.errors} of {flagged.of:,})",
                "yes" if flagged.percent <= stated.high else "NO",
                f"{later.spam_missed.percent:.1f}%",
            )
        )
    return found


def main() -> None:
    print(f"| {' | '.join(HEADINGS)} |\n{'|---' * len(HEADINGS)}|")
    for name in CORPORA:
        for row in rows(name):
            print(f"| {' | '.join(map(str, row))} |", flush=True)


if __name__ == "__main__":
    main()
