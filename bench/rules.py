"""What 1,000 rules add to a scan by SPAMC. Two daemons take turns, and their processor time is compared."""

import random
import statistics
from collections.abc import Iterator
from contextlib import ExitStack

from bench import rig
from bench.clients import Mail, Spamc, deliver
from spamd.mail.message import read_message

RULES, ROUNDS, MESSAGES = 1000, 9, 1500


def rules(words: list[str]) -> Iterator[str]:
    """Every kind of condition, alone and together, with words that real subjects have."""
    chance = random.Random(1)
    for number in range(RULES):
        one, two, three = chance.sample(words, 3)
        condition = (
            f'sender = "{one}@{two}.example"',
            f'sender = ["{one}.example", "{two}-*@{three}.com"]\nrecipient = "example.com"',
            f'recipient = "{one}@"',
            f'client = "{chance.randrange(1, 224)}.{number % 256}.0.0/{chance.randrange(16, 25)}"',
            f'list = "{one}.{two}.org"',
            f'subject = "{one}*{two}"',
            f"subject = '/{one} ({two}|{three}) \\d+/'\nsignal = 'auth.fail'",
            f'link = "{one}{two}.com"',
            f'attachment = "{one}*.{two[:3]}"',
            chance.choice([f'header = "X-{one} >= 5"', f'header = "X-Mailer: {one} {two}"']),
        )[number % 10]
        yield f"[[rules]]\n{condition}\npoints = 1\n"


def main() -> None:
    loads = {name: rig.load(name)[:MESSAGES] for name in ("spamassassin", "phishing")}
    subjects = " ".join(read_message(raw).excerpt.subject for load in loads.values() for raw in load)
    words = sorted(
        {word for word in subjects.lower().split() if word.isascii() and word.isalpha() and len(word) > 3}
    )
    with rig.scratch_folder() as folder, ExitStack() as stack:
        plain, ruled = rig.trained_site(folder / "plain"), rig.trained_site(folder / "ruled")
        (ruled.folder / "spamd.toml").write_text("".join(rules(words)))
        daemons = [(stack.enter_context(rig.serving(site)), site.ports["spamc"]) for site in (plain, ruled)]
        rig.row("Mail", "No rules", f"{RULES:,} rules", "Ratio")
        for name, load in loads.items():
            rounds = [[_microseconds(pid, port, load) for pid, port in daemons] for _ in range(ROUNDS)]
            without, with_rules = map(statistics.median, zip(*rounds, strict=True))
            ratio = statistics.median(second / first for first, second in rounds)
            rig.row(name, f"{without:.0f} µs", f"{with_rules:.0f} µs", f"{ratio:.2f}")
        rig.row("Memory", *(f"{rig.megabytes(pid):.0f} MB" for pid, _ in daemons), "")


def _microseconds(pid: int, port: int, load: list[bytes]) -> float:
    before = rig.cpu_seconds(pid)
    with rig.on_cores(rig.LOAD_CORE):
        deliver(Spamc, port, [*map(Mail, load)])
    return (rig.cpu_seconds(pid) - before) / len(load) * 1e6


if __name__ == "__main__":
    main()
