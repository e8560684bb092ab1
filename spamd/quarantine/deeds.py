"""What a person does with held mail, what the filter learns from it, and the way back.

All that one click or command does is one deed. It gives one label for each campaign and mailbox,
which stands until the last message that it speaks for is brought back.
"""

import json
import secrets
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from spamd import SpamdError
from spamd.checks.recall import recall
from spamd.learning import labels
from spamd.learning.learner import catch_up
from spamd.learning.outlook import Reported
from spamd.quarantine.fates import last_steps, step_of
from spamd.quarantine.hold import address_of
from spamd.quarantine.release import LOT_MESSAGES, Deliver, Stored, let_go
from spamd.records import Actor, Fate, Held, Label, Selection, Source, Step
from spamd.site import Site
from spamd.store import fates, held
from spamd.store import labels as stored_labels

MAX_FORESEEN = 50  # labels: of more than these, nobody is told what they will do

Group = tuple[str, str]  # a campaign and a mailbox

_HIDING = (Fate.SPAM, Fate.DELETED)
_SAID = ("spam", "source", "created", "disputed")  # in which two labels of one message and mailbox differ


def _later(_: Site) -> None:
    """The model catches up once, at the end."""


class Deed:
    """`source` is that of a user's own labels. Anybody else's are marked as the administrator's."""

    def __init__(self, site: Site, actor: Actor, source: Source = Source.WEB, name: str = "") -> None:
        self.name = name or secrets.token_hex(8)
        self.lessons: list[Reported] = []  # those that the model has learned, if they are few
        self._site, self._actor, self._source = site, actor, source
        self._taught: dict[str, set[str]] = {}  # by campaign, the mailboxes that have its label
        self._first_lessons: list[Reported] = []
        self._inherited: dict[Group, Source] = {}  # the sources of labels that pass to another message

    def release(self, claims: Sequence[Held], deliver: Deliver) -> list[tuple[Held, SpamdError]]:
        """Learns as ham what the next hop takes. Gives the others, which stay held."""
        failed, shown = [], [claim for claim in claims if not claim.hidden]
        for lot in let_go(self._site, shown, deliver, self._actor, self.name):
            self._teach(lot.delivered, spam=False)
            failed += lot.failed
        self._finish()
        return failed

    def hide(self, claims: Sequence[Held], *, spam: bool) -> list[Held]:
        """Gives those that it hid. Without `spam` nothing is learned."""
        hidden = self._set_hidden(claims, Fate.SPAM if spam else Fate.DELETED)
        if spam:
            self._teach_spam(hidden)
        return hidden

    def restore(self, claims: Sequence[Held]) -> list[Held]:
        """Brings hidden mail back, and the labels that were there before. Gives what it brought back."""
        site = self._site
        hidings = last_steps(site, [claim.scan_id for claim in claims])
        restored = self._set_hidden(claims, Fate.RESTORED)
        groups = {hidings[claim.id]: _group(claim) for claim in restored if claim.id in hidings}
        taken = {label.id: Source(label.source) for label in _take_back(site, [*groups])}
        by_deed = defaultdict[str, dict[Group, Source]](dict)
        for step, group in groups.items():
            if step.label in taken:
                by_deed[step.deed][group] = taken[step.label]
        for name, sources in by_deed.items():
            Deed(site, self._actor, name=name)._pass_on(sources)
        return restored

    def _pass_on(self, sources: dict[Group, Source]) -> None:
        """These groups have lost the label that this deed gave. What it still hides of them gets it."""
        self._inherited = sources
        hidden, _ = _untouched(self._site, steps_of(self._site, self.name, None))
        self._teach_spam(claim for claim in hidden if _group(claim) in sources)

    def undo(self, steps: Sequence[Step]) -> list[Step]:
        """Of an earlier deed, all that nobody has acted on since.

        Only the labels can go of a release, and of hidden mail that has been removed. Gives the latter.
        """
        site, scan_ids = self._site, [step.scan_id for step in steps]
        if not steps or steps[0].fate == Fate.RELEASED:
            _take_back(site, steps)
            return []
        claims, removed = _untouched(site, steps)
        if steps[0].fate in _HIDING:
            _take_back(site, removed)
            self.restore(claims)
            return removed
        hidings = last_steps(site, scan_ids, _HIDING)
        as_spam = {held_id for held_id, step in hidings.items() if step.fate == Fate.SPAM}
        self.hide([claim for claim in claims if claim.id in as_spam], spam=True)
        self.hide([claim for claim in claims if claim.id not in as_spam], spam=False)
        return []

    def _set_hidden(self, claims: Sequence[Held], fate: Fate) -> list[Held]:
        steps = [step_of(claim, fate, self._actor, self.name) for claim in claims]
        changed = fates.set_hidden(self._site.database, steps)
        return [claim for claim in claims if claim.id in changed]

    def _teach_spam(self, claims: Iterable[Held]) -> None:
        newest = {_group(claim): claim for claim in sorted(claims)}
        for lot in held.with_raws(self._site.database, [*newest.values()], LOT_MESSAGES):
            self._teach(lot, spam=True)
        self._finish()

    def _teach(self, stored: Sequence[Stored], *, spam: bool) -> None:
        site, claims, new = self._site, {}, []
        for mailbox, untaught in self._untaught(stored, spam).items():
            recalled = recall(site, [raw for _, raw, _ in untaught], mailbox, to_learn=True)
            for (claim, _, source), evidence in zip(untaught, recalled, strict=True):
                new.append(Label.of(evidence, mailbox, spam, source, time.time()))
                claims[_key(new[-1])] = claim
                if len(self._first_lessons) <= MAX_FORESEEN:
                    self._first_lessons.append(Reported(evidence, mailbox, spam, address_of(claim)))
        if not new:
            return
        before = _labels(site, lambda lot: Selection(identities=lot), [label.identity for label in new])
        earlier = {_key(old): json.dumps({name: getattr(old, name) for name in _SAID}) for old in before}
        given = ((claims[_key(label)], label) for label in labels.add(site, new, _later).labels)
        notes = [(claim.scan_id, claim.id, label.id, earlier.get(_key(label), "")) for claim, label in given]
        fates.note_labels(site.database, self.name, notes)

    def _untaught(self, stored: Sequence[Stored], spam: bool) -> dict[str, list[tuple[Held, bytes, Source]]]:
        """By mailbox, its first message of each campaign, with the source of that label."""
        found = defaultdict(list)
        for claim, raw in stored:
            mailboxes = self._taught.setdefault(claim.campaign or claim.scan_id, set())
            if raw.strip() and claim.mailbox not in mailboxes:
                source = Source.CAMPAIGN if mailboxes else self._first_source(spam)
                found[claim.mailbox].append((claim, raw, self._inherited.get(_group(claim), source)))
                mailboxes.add(claim.mailbox)
        return found

    def _first_source(self, spam: bool) -> Source:
        if self._actor is not Actor.USER:
            return Source.ADMIN
        return self._source if spam else Source.RELEASE

    def _finish(self) -> None:
        if self._first_lessons and catch_up(self._site) and len(self._first_lessons) <= MAX_FORESEEN:
            self.lessons = self._first_lessons


def steps_of(site: Site, name: str, mailbox: str | None) -> list[Step]:
    """Of the deed with this name, one for each message. Given a mailbox, only of its messages."""
    return [*{step.held_id: step for step in fates.of_deed(site.database, name, mailbox)}.values()]


def labels_of(site: Site, steps: Sequence[Step]) -> list[Label]:
    """Those that they gave, unless they have been replaced or taken back since."""
    return _labels(site, lambda lot: Selection(ids=lot), [step.label for step in steps if step.label])


def _untouched(site: Site, steps: Sequence[Step]) -> tuple[list[Held], list[Step]]:
    """Of those that nobody has acted on since: the messages that are still stored, and the others' steps."""
    last = last_steps(site, [step.scan_id for step in steps])
    latest = [step for step in steps if last.get(step.held_id) == step]
    claims = held.by_ids(site.database, [step.held_id for step in latest], None)
    stored = {claim.id for claim in claims}
    return claims, [step for step in latest if step.held_id not in stored]


def _take_back(site: Site, steps: Sequence[Step]) -> list[Label]:
    if not (standing := labels_of(site, steps)):
        return []
    for lot in held.in_lots([label.id for label in standing]):
        labels.forget(site, Selection(ids=lot), _later)
    earlier = {step.label: step.earlier for step in steps}
    again = [label._replace(id=0, **json.loads(earlier[label.id])) for label in standing if earlier[label.id]]
    for some in held.in_lots(again):
        labels.add(site, some, _later)
    catch_up(site)
    return standing


def _labels(site: Site, select: Callable[[Sequence[Any]], Selection], keys: Sequence[Any]) -> list[Label]:
    return [
        label
        for lot in held.in_lots(keys)
        for label in stored_labels.newest(site.database, select(lot), None)
    ]


def _group(claim: Held) -> Group:
    return claim.campaign or claim.scan_id, claim.mailbox


def _key(label: Label) -> tuple[str, str]:
    return label.identity, label.mailbox
