"""The thresholds as the settings page has them: named levels, or percentages."""

import re

from spamd import SpamdError
from spamd.admin import preferences
from spamd.judging.judge import thresholds_of
from spamd.mail.text import printable
from spamd.records import SITE
from spamd.site import Site

Thresholds = tuple[float, float]  # quarantine and spam, as probabilities

_ODDS = {"lenient": 10, "standard": 1, "strict": 1 / 3}  # times those of the standard thresholds
_PERCENTAGE = re.compile(r"\s*(\d{0,9}[.,]?\d{1,20})\s*%?\s*")


def levels(site: Site, mailbox: str) -> dict[str, Thresholds]:
    above = [] if mailbox == SITE else [preferences.of(site, SITE)]
    quarantine, spam = thresholds_of(site.settings, *above)
    return {name: (_scale(quarantine, odds), _scale(spam, odds)) for name, odds in _ODDS.items()}


def form_of(own: Thresholds | None, named: dict[str, Thresholds]) -> dict[str, str]:
    """Only no thresholds at all are standard, since that follows the site's."""
    level = next((name for name in ("lenient", "strict") if named[name] == own), "custom")
    quarantine, spam = map(_percentage, own or named["standard"])
    return {"level": level if own else "standard", "quarantine": quarantine, "spam": spam}


def read(quarantine_text: str, spam_text: str, is_surely_meant: bool) -> Thresholds:
    quarantine, spam = _read("quarantine", quarantine_text), _read("spam", spam_text)
    if (least := min(quarantine, spam)) < 1 and not is_surely_meant:
        raise SpamdError(
            f"{least:g}% would set nearly all mail aside; for {least * 100:g}%, write {least * 100:g}"
        )
    if quarantine > spam:
        raise SpamdError(
            f"quarantine starts before spam, so it cannot be {quarantine:g}% while spam is {spam:g}%; "
            "lower the first or raise the second"
        )
    if quarantine == 100:
        raise SpamdError("quarantine must start below 100%")
    return round(quarantine / 100, 12), round(spam / 100, 12)


def in_words(values: Thresholds) -> str:
    quarantine, spam = (f"{one * 100:.6g}%" for one in values)
    return f"For new mail, quarantine starts at {quarantine} and spam at {spam}."


def _read(name: str, text: str) -> float:
    found = _PERCENTAGE.fullmatch(text)
    if not (found and 0 < (number := float(found[1].replace(",", "."))) <= 100):
        wrong = f", not “{printable(text, 30)}”" if text.strip() else ""
        raise SpamdError(f"{name} needs a percentage from 1 to 100{wrong}")
    return number


def _percentage(probability: float) -> str:
    return f"{probability * 100:.10f}".rstrip("0").rstrip(".")


def _scale(probability: float, odds: float) -> float:
    return round(probability * odds / (probability * odds + 1 - probability), 8)
