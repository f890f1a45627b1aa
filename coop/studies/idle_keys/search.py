"""Which keys do nothing. No key has a rule of its own: each is given other values, and the outcomes are compared.

Most keys show in the first evaluations of the plant or the law, and cost no more than that. Only a key that shows in
none of them is tried on the whole run, so a warning always rests on runs that agree.
"""

import functools
import math
from collections import defaultdict
from collections.abc import Collection, Hashable, Iterable, Iterator, Mapping, Sequence
from typing import Any

from coop.control.interface import parameter_model
from coop.errors import CoopError
from coop.formats.validation import plain, validate
from coop.model.model import build
from coop.scenario import keys
from coop.scenario.given import Given, choices_of, far_values, given_keys, is_needed, kind_of, near_values, value_of
from coop.scenario.scenario import Scenario
from coop.simulation.simulator import Simulator
from coop.studies.idle_keys.known import keys_seen_to_act
from coop.studies.idle_keys.variant import OPENING, Baseline, Test, Variant
from coop.studies.rows.row import Changes

READ_BY_A_PLAN = ("robots.grasp.approach", "robots.grasp.retreat")
PLANT_TESTS = (Variant.plant_response, Variant.plant_opening)
LAW_TESTS = (Variant.law_response, Variant.law_opening)


class IdleKeySearch:
    """Finds the keys of one scenario that do nothing."""

    def __init__(self, scenario: Scenario, simulator: Simulator | None = None) -> None:
        """A `simulator` has ended a run of the `scenario`. Without one, as much of a run as is needed is made here."""
        self._scenario = scenario
        self._simulator = simulator
        self._is_own_run = simulator is None
        self._model = simulator.model if simulator else build(scenario)
        law: Any = self._model.law
        self._parameter_model = parameter_model(law)[0]
        self._fields = self._parameter_model.model_fields
        self._acting = keys_seen_to_act(self._model)

    def _run_until(self, until: float) -> None:
        """Variants are from now on tried along the run up to this time, or along all of a run that was given."""
        if self._simulator is None:
            self._simulator = Simulator(self._model, saving=False)
        if self._is_own_run:
            self._simulator.advance(until)
        self._baseline = Baseline(self._simulator)
        self._as_given = Variant(self._baseline, self._scenario)

    @functools.cached_property
    def _given(self) -> dict[str, Given]:
        return {given.key: given for given in given_keys(self._scenario)}

    def _parameter(self, key: str) -> str | None:
        """The name of the law's own parameter that a key sets, if it does."""
        table, *names = keys.split(key)
        if table == "controller" and names and names[0] in self._fields:
            return names[0]
        return None

    def given(self) -> list[str]:
        """The keys that the scenario sets to other than their defaults, and that might do nothing."""
        extra = self._scenario.controller.model_extra or {}
        found = []
        for key, value, _ in self._given.values():
            name = key.removeprefix("controller.")
            is_extra = name != key and name in extra
            if is_extra and (name not in self._fields or value == self._fields[name].default):
                continue
            is_planned = self._scenario.reference.motion and kind_of(key) in READ_BY_A_PLAN
            if not (is_needed(key) or is_planned):
                found.append(key)
        return found

    def _find(self, key: str) -> Given:
        if name := self._parameter(key):
            value = value_of({"controller": plain(self._model.parameters.gains)}, key)
            return Given(key, value, choices_of(self._fields[name].annotation))
        if key in self._given:
            return self._given[key]
        return Given(key, value_of(self._scenario.to_dict(), key))

    def _changed(self, changes: Mapping[str, Any]) -> Scenario | None:
        """The scenario with these changes; None if the file format or the law's annotations refuse it."""
        try:
            scenario = self._scenario.replace(changes)
            extra = scenario.controller.model_extra or {}
            parameters = {name: value for name, value in extra.items() if name in self._fields}
            validate(self._parameter_model, parameters)
        except CoopError:
            return None
        return scenario

    def _variants(self, given: Given, options: Iterable[list[Any]]) -> Iterator[tuple[Any, Variant]]:
        """The first valid value of each list of `options`, with its Variant."""
        for values in options:
            for value in values:
                if value != given.value and (scenario := self._changed({given.key: value})):
                    yield value, Variant(self._baseline, scenario)
                    break

    def _shows(self, variant: Variant, tests: Iterable[Test]) -> bool:
        return any(not variant.signature(test).agrees_with(self._as_given.signature(test)) for test in tests)

    def _is_read_in_run(self, name: str, tests: Iterable[Test]) -> bool:
        for test in tests:
            self._as_given.signature(test)
            if name in self._baseline.reads.in_run:
                return True
        return False

    def _unseen_values(self, key: str, others: Sequence[Any]) -> list[Any]:
        """Other values for a key that shows in no quick test. It is empty if the key does show.

        A law's own parameter gets no far values, on which its code might never return. That the law reads it, or
        what `setup` made of it, is enough: it may be a limit that is not reached.
        """
        given = self._find(key)
        near = [*([value] for value in others), *near_values(given)]
        if name := self._parameter(key):
            if self._is_read_in_run(name, [Variant.law_response]):
                return []
            tests: Sequence[Test] = LAW_TESTS
        elif key.startswith(("controller.", "network.")):
            tests = (*LAW_TESTS, *PLANT_TESTS)
        else:
            tests = (*PLANT_TESTS, *LAW_TESTS)
        options = near if name else near + far_values(given)
        tried = []
        for value, variant in self._variants(given, options):
            if self._shows(variant, tests):
                return []
            tried.append((value, variant))
        if name and self._is_read_in_run(name, [*LAW_TESTS, Variant.law_far_response]):
            return []
        last = [Variant.law_attributes, Variant.law_far_response] if name else [Variant.law_far_response]
        if any(self._shows(variant, last) for _, variant in tried):
            return []
        return [value for value, _ in tried if any(value in values for values in near)]

    def _runs_agree(self, suspects: Mapping[str, list[Any]]) -> bool:
        """Whether the whole run stays the same as all these keys take their other values together."""
        for turn in range(max(map(len, suspects.values()))):
            changes = {key: values[turn] for key, values in suspects.items() if turn < len(values)}
            scenario = self._changed(changes)
            if scenario is None or self._shows(Variant(self._baseline, scenario), [Variant.whole_run]):
                return False
        return self._as_given.signature(Variant.whole_run).failure is None

    def _suspects(self, asked: Iterable[str], others: Mapping[str, Sequence[Any]]) -> dict[str, list[Any]]:
        """The keys that show in no quick test, each with its other values.

        A key that acts on one robot is not tried again on another that is described alike.
        """
        acting_kinds = set()
        suspects = {}
        for key in asked:
            kind = (kind_of(key), self._description(key))
            if kind not in acting_kinds and (values := self._unseen_values(key, others.get(key, ()))):
                suspects[key] = values
            else:
                acting_kinds.add(kind)
        return suspects

    def idle(self, asked: Iterable[str], others: Mapping[str, Sequence[Any]] | None = None) -> list[str]:
        """Those of the `asked` keys that do nothing. `others` has values to try for some, besides the usual ones."""
        unknown = [key for key in asked if key not in self._acting]
        if not unknown or self._law_holds_resource():
            return []
        idle = self._idle_among(unknown, others or {})
        self._acting.update(set(unknown).difference(idle))
        return idle

    def _law_holds_resource(self) -> bool:
        """Whether the given run's law holds such a thing as an open file, which another instance would overwrite."""
        if self._simulator is None or self._is_own_run:
            return False
        return not all(memory.is_whole for memory in self._simulator.loop.law.memories())

    def _idle_among(self, asked: list[str], others: Mapping[str, Sequence[Any]]) -> list[str]:
        if asked and self._simulator is None:  # most keys show at the start, which spares the run
            self._run_until(OPENING)
            asked = list(self._suspects(asked, others))
        if not asked:
            return []
        self._run_until(math.inf)
        suspects = self._suspects(asked, others)
        if len(suspects) > 1 and self._runs_agree(suspects):
            return list(suspects)
        return [key for key, values in suspects.items() if self._runs_agree({key: values})]

    @functools.cached_property
    def _robot_descriptions(self) -> dict[str, list[tuple[str, str | None]]]:
        """For each robot, such as `robots[0]`, the keys that it sets and the words that they have."""
        descriptions = defaultdict(list)
        for key, value, _ in self._given.values():
            if key.startswith("robots[") and kind_of(key) != "robots.name":
                word = value if isinstance(value, str) else None
                descriptions[key.partition(".")[0]].append((kind_of(key), word))
        return descriptions

    def _description(self, key: str) -> Hashable:
        """That of a key's robot. Any other key is alone of its kind."""
        robot, _, rest = key.partition(".")
        if robot not in self._robot_descriptions or "[" in rest:
            return key
        return tuple(self._robot_descriptions[robot])


def idle_at(scenario: Scenario, points: Sequence[Changes], asked: Collection[str], given: bool = False) -> list[str]:
    """The keys that do nothing at every one of some points.

    Args:
        scenario: The study's.
        points: The changes that make each point. If one of them cannot be run, no key is named.
        asked: The keys to try. Those that the points set are tried at each point's values too.
        given: Whether also to try the scenario's own keys, but for those that the points set.
    """
    if not points:
        return []
    others = {key: _distinct_values(points, key) for key in asked}
    suspects = [key for key in asked if not is_needed(key)]
    for number, point in enumerate(points):
        try:
            search = IdleKeySearch(scenario.replace(point))
            if given and number == 0:
                set_by_points = set(map(kind_of, point))
                suspects += [key for key in search.given() if kind_of(key) not in set_by_points]
            suspects = search.idle(suspects, others)
        except CoopError:
            return []
        if not suspects:
            break
    return suspects


def _distinct_values(points: Sequence[Changes], key: str) -> list[Any]:
    by_text = {repr(point[key]): point[key] for point in points if key in point}
    return list(by_text.values())
