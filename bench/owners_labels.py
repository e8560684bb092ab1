"""Whole-site training as the owners' labels, against the same mail with --site: python -m bench.owners_labels

Each of 60 accounts has ham of one corpus and spam of all. The oldest 70% of each corpus and class is
trained, and the rest is judged for its owner. In the careless site, a twentieth of the spam lies in an
Inbox, and three users keep a fifth of their ham in Junk.
"""

import random
from collections import defaultdict
from pathlib import Path

from bench.rig import entries, row, scratch_folder
from spamd.checks.recall import recall
from spamd.config import Settings
from spamd.judging.judge import judge
from spamd.judging.verdict import Category
from spamd.site import Site
from spamd.sources.stored import Stored
from tests import support

HAM = {"spamassassin": 20, "erofs": 20, "subscribed": 8, "wanted": 6, "templates": 6}  # and their accounts
SPAM = ("spamassassin", "erofs", "phishing", "junk")
TRAINED = 0.7

Dealt = list[tuple[str, bool, Stored]]  # the owner, whether it is spam, and the message


def deal() -> tuple[Dealt, Dealt]:
    chance, trained, held_out = random.Random(0), [], []
    users = {name: [f"{name}{at}@example.com" for at in range(count)] for name, count in HAM.items()}
    everybody = [user for some in users.values() for user in some]
    for spam, name in [*((False, name) for name in HAM), *((True, name) for name in SPAM)]:
        owners = everybody if spam else users[name]
        mail = [(chance.choice(owners), spam, one) for is_spam, one in entries(name) if is_spam == spam]
        trained += mail[: int(len(mail) * TRAINED)]
        held_out += mail[int(len(mail) * TRAINED) :]
    return trained, held_out


def write_root(root: Path, mail: Dealt, careless: bool) -> set[str]:
    """Gives the users who junk their ham."""
    chance, places = random.Random(1), defaultdict(list)
    junkers = {f"{name}0@example.com" for name in [*HAM][:3] if careless}
    for user, spam, stored in mail:
        is_misfiled = careless and chance.random() < (0.05 if spam else 0.2 * (user in junkers))
        places[root / user / (".Junk/cur" if spam != is_misfiled else "cur")].append(stored)
    for folder, messages in places.items():
        folder.mkdir(parents=True)
        for place, stored in enumerate(messages):
            (folder / f"{10**9 + place}.bench:2,S").write_bytes(stored.read())
    return junkers


def errors(state: Path, mail: Dealt) -> list[str]:
    site, wrong = Site(Settings(state_dir=state)), defaultdict(list)
    for user, spam, stored in mail:
        [verdict] = judge(recall(site, [stored.read()], user)[0], [user], site.model, site.settings)
        wrong[spam].append((verdict.category is not Category.HAM) != spam)
    site.close()
    return [f"{sum(wrong[spam])} of {len(wrong[spam]):,}" for spam in (False, True)]


def main() -> None:
    trained, held_out = deal()
    row("Site", "Labels", "False positives", "Misses")
    for careless in (False, True):
        with scratch_folder() as folder:
            junkers = write_root(folder / "vmail", trained, careless)
            judged = [one for one in held_out if one[0] not in junkers]
            for name, options in (("owners", []), ("--site", ["--site"])):
                site = support.Site(folder / name)
                site.attempt("train", "--yes", folder / "vmail", *options)
                row("careless" if careless else "tidy", name, *errors(site.state, judged))


if __name__ == "__main__":
    main()
