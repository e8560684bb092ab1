"""One of the administrator's `[[rules]]`."""

from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, PlainValidator, ValidationInfo, model_validator

from spamd.config.patterns import Test, read_test
from spamd.config.values import AnyCase, Section
from spamd.mail.text import printable

MOST_POINTS = 100
_UP_TO_SENDER = ("sender", "list", "header", "subject", "link", "attachment", "signal")
CONDITIONS = (*_UP_TO_SENDER, "recipient", "client")
_EARNED = ("route.inside", "correspondent.known", "correspondent.reply", "dnsbl.trusted")  # by no stranger


def _condition(value: object, about: ValidationInfo) -> tuple[Test, ...]:
    patterns: list[Any] = value if isinstance(value, list) else [value]
    tests = []
    if not patterns or not all(isinstance(pattern, str) for pattern in patterns):
        raise ValueError("expected a pattern in quotes, or a list of them")
    for pattern in patterns:
        try:
            tests.append(read_test(str(about.field_name), pattern))
        except ValueError as error:
            raise BadPattern(f"{error}, not {pattern[:200]!r}") from None
    return tuple(tests)


class BadPattern(ValueError):
    """It quotes the one pattern that is wrong, of what may be a long list."""


Condition = Annotated[tuple[Test, ...], PlainValidator(_condition)]  # it holds if any of these does


class Rule(Section):
    name: Annotated[str, BeforeValidator(lambda name: printable(str(name), 100))]
    sender: Condition = ()
    recipient: Condition = ()
    client: Condition = ()
    list: Condition = ()
    header: Condition = ()
    subject: Condition = ()
    link: Condition = ()
    attachment: Condition = ()
    signal: Condition = ()
    category: Annotated[Literal["ham", "quarantine", "spam"] | None, AnyCase] = Field(None, alias="class")
    points: float | None = Field(None, ge=-MOST_POINTS, le=MOST_POINTS)
    forgeable: bool = False

    @property
    def favours(self) -> bool:
        return self.category == "ham" or (self.points or 0) < 0

    @model_validator(mode="after")
    def _is_sound(self) -> Self:
        if not any(getattr(self, key) for key in CONDITIONS):
            raise ValueError(f"expected a condition: {', '.join(CONDITIONS)}")
        if (self.category is None) == (self.points is None):
            raise ValueError("expected either class or points")
        chosen = next((key for key in _UP_TO_SENDER if getattr(self, key)), None)
        if self.favours and chosen and not (self.client or self.forgeable or self._is_proven()):
            raise ValueError(
                f"anybody's mail can have that {chosen}, and would be let in. Add client, or a sender's "
                'domain with signal = "auth.pass", or accept that with forgeable = true'
            )
        return self

    def _is_proven(self) -> bool:
        has_domain = self.sender and all(test.names_domain for test in self.sender)
        proofs = {read_test("signal", name) for name in _EARNED + ("auth.pass",) * bool(has_domain)}
        return bool(self.signal) and proofs.issuperset(self.signal)


def _numbered(rules: Any) -> Any:
    """A rule with no name is known by its place."""
    if not isinstance(rules, list | tuple) or not all(isinstance(rule, dict) for rule in rules):
        raise ValueError("expected each rule to begin with [[rules]], in double brackets")
    return [rule | {"name": rule.get("name") or str(place)} for place, rule in enumerate(rules, 1)]


Rules = Annotated[tuple[Rule, ...], BeforeValidator(_numbered)]
