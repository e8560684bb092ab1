"""The administrator's rules, arranged so that a thousand cost little more than one.

Each field is searched once for all its patterns. Only the rules that wait for a passed test are looked at.
"""

import operator
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from ipaddress import IPv4Address, IPv6Address

from spamd.config.patterns import Comparison, Test, regex_options
from spamd.config.rules import CONDITIONS, Rule

Passed = frozenset[int]  # the numbers of tests

AUTHOR = "author"  # the field of From alone. A rule that favours a sender does not go by the envelope

_NUMBER = re.compile(r"-?\d{1,20}(?:\.\d{1,20})?", re.ASCII)
_OPERATORS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}


class Rulebook:
    def __init__(self, rules: Sequence[Rule]) -> None:
        numbers: dict[Test, int] = {}
        self._rules = rules
        self._conditions = [
            [frozenset(numbers.setdefault(test, len(numbers)) for test in tests) for tests in _tests_of(rule)]
            for rule in rules
        ]
        uses = Counter(number for conditions in self._conditions for one in conditions for number in one)
        self._waiting: defaultdict[int, list[int]] = defaultdict(list)  # each rule, for its rarest condition
        for place, conditions in enumerate(self._conditions):
            for number in min(conditions, key=lambda one: max(map(uses.__getitem__, one))):
                self._waiting[number].append(place)

        self.fields = {test.field for test in numbers}
        self.has_headers = any(field.startswith("header ") for field in self.fields)
        self._comparisons: dict[str, list[tuple[Comparison, int]]] = {}
        self._networks: dict[tuple[int, int], dict[int, int]] = {}  # by IP version and mask, then address
        expressions: dict[str, dict[str, int]] = {}
        for (field, wanted, _), number in numbers.items():
            if isinstance(wanted, str):
                expressions.setdefault(field, {})[wanted] = number
            elif isinstance(wanted, Comparison):
                self._comparisons.setdefault(field, []).append((wanted, number))
            else:
                alike = self._networks.setdefault((wanted.version, int(wanted.netmask)), {})
                alike[int(wanted.network_address)] = number
        self._expressions = {field: _Expressions(field, found) for field, found in expressions.items()}

    def passed_by(self, field: str, values: Sequence[str]) -> list[int]:
        """The tests of this field that any of the values passes."""
        expressions = self._expressions.get(field)
        passed = expressions.found_in("\n".join(values)) if expressions and values else []
        if comparisons := self._comparisons.get(field):
            figures = {float(found[0]) for found in map(_NUMBER.search, values) if found}
            extremes = {min(figures), max(figures)} if figures else ()
            for (sign, limit), number in comparisons:
                passed += [number for figure in extremes if _OPERATORS[sign](figure, limit)]
        return passed

    def passed_by_client(self, client: IPv4Address | IPv6Address) -> list[int]:
        masked = (
            (int(client) & mask, alike)
            for (ip, mask), alike in self._networks.items()
            if ip == client.version
        )
        return [alike[address] for address, alike in masked if address in alike]

    def applying(self, passed: Passed, addresses: Sequence[str], signals: Sequence[str]) -> list[Rule]:
        """In their order. `passed` is of the message, and the rest is of one recipient."""
        passed = passed.union(self.passed_by("recipient", addresses), self.passed_by("signal", signals))
        places = {place for number in passed for place in self._waiting.get(number, ())}
        return [
            self._rules[place]
            for place in sorted(places)
            if not any(map(passed.isdisjoint, self._conditions[place]))
        ]


class _Expressions:
    def __init__(self, field: str, numbers: dict[str, int]) -> None:
        import re2

        self._numbers, self._set = [*numbers.values()], re2.Set.SearchSet(regex_options())
        try:
            for expression in numbers:
                self._set.Add(expression)
            self._set.Compile()
        except re2.error:
            raise ValueError(f"the rules' patterns for {field} are too many, or too large") from None

    def found_in(self, text: str) -> list[int]:
        return [self._numbers[place] for place in self._set.Match(text.encode(errors="replace")) or ()]


def _tests_of(rule: Rule) -> Iterable[Sequence[Test]]:
    for key in CONDITIONS:
        if tests := getattr(rule, key):
            yield (
                [test._replace(field=AUTHOR) for test in tests] if key == "sender" and rule.favours else tests
            )
