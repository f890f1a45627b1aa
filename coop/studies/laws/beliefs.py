"""What a law believes while the plant is drawn at random: the scenario's own masses, centres and inertias.

By default a law believes whatever is true. So a draw of `object.mass` comes with a `controller.model.object_mass`, and
likewise for the other keys. Those are ordinary keys, and a run that sets them repeats the draw.
"""

import dataclasses
from collections.abc import Iterable
from typing import Any

from coop.formats.validation import inertia_entries, plain
from coop.model.world.object_mass import object_centre, object_inertia
from coop.robot.loading import load_robot
from coop.scenario import keys
from coop.scenario.scenario import Scenario
from coop.studies.rows.row import Changes
from coop.studies.sampling.plan import SamplingPlan

MODEL = "controller.model"
_ANY = "*"
_UNHIDDEN = (("model",), ("xacro_args",), ("base", "model"), ("actuators", "inertia"))  # a robot's keys with no belief


class _Varied:
    """Dotted keys that change from run to run."""

    def __init__(self, names: Iterable[str]) -> None:
        self._paths = [[part or _ANY for part in keys.split(name)] for name in names]

    def reach(self, *path: str) -> bool:
        """Whether any is this key, a part of it, or a table that holds it."""
        return any(_overlap(own, path) for own in self._paths)


def _overlap(first: Iterable[str], second: Iterable[str]) -> bool:
    return all(a == b or _ANY in (a, b) for a, b in zip(first, second))


def _object_beliefs(scenario: Scenario, drawn: _Varied) -> dict[str, Any]:
    spec = scenario.object
    if spec is None:
        return {}
    beliefs: dict[str, Any] = {}
    if drawn.reach("object", "mass"):
        beliefs["object_mass"] = spec.mass
    of_mesh = ("com", "mesh", "mesh_scale") if spec.shape == "mesh" else ()
    if any(drawn.reach("object", name) for name in ("com", *of_mesh)):
        beliefs["object_com"] = object_centre(spec).tolist()
    # The believed inertia is the true one, scaled by the believed mass over the true. For a solid those cancel.
    sources = ("inertia", "size", "shape", *of_mesh) if spec.inertia is None else ("inertia", "mass")
    if any(drawn.reach("object", name) for name in sources):
        believed_mass = scenario.controller.model.object_mass
        scale = 1.0 if believed_mass is None else believed_mass / spec.mass
        beliefs["object_inertia"] = inertia_entries(object_inertia(spec) * scale).tolist()
    return beliefs


def _robot_beliefs(scenario: Scenario, index: int, drawn: _Varied) -> dict[str, Any]:
    spec = scenario.robots[index]

    def reaches(*path: str) -> bool:
        return any(drawn.reach("robots", name, *path) for name in (str(index), str(spec.name)))

    if reaches("model"):  # another robot, which may have other links
        return {}
    written = spec.model_dump(exclude_none=True)
    beliefs: dict[str, Any] = {}
    if reaches("base", "mass"):
        beliefs["base_mass"] = spec.base.mass
    if reaches("base", "size") and (size := load_robot(spec, scenario.origin.resources).base_size):
        beliefs["base_size"] = list(size)
    if reaches("inertias"):
        beliefs["inertias"] = written.get("inertias", {})
    if reaches("beams", _ANY, "mass_per_length") or reaches("beams", _ANY, "length"):
        beliefs["beams"] = written.get("beams", {})
    return beliefs


def beliefs_for(scenario: Scenario, drawn: Iterable[str], tuned: Iterable[str] = ()) -> Changes:
    """The changes that keep the `drawn` keys from the scenario's law.

    A belief that the scenario states already is left alone, and so is one that is itself drawn or `tuned`.
    """
    drawn = list(drawn)
    varied = _Varied(drawn)
    stated = scenario.controller.model.model_dump(exclude_none=True)
    beliefs = {name: value for name, value in _object_beliefs(scenario, varied).items() if name not in stated}
    robots = dict(stated.get("robots", {}))
    for index, robot in enumerate(scenario.robots):
        if own := _robot_beliefs(scenario, index, varied):
            robots[robot.name] = own | robots.get(robot.name, {})
    if robots != stated.get("robots", {}):
        beliefs["robots"] = robots
    varied_paths = [keys.split(key) for key in (*drawn, *tuned)]
    changes = {}
    for name, value in beliefs.items():
        key = f"{MODEL}.{name}"
        is_varied = any(keys.split(key)[: len(path)] == path for path in varied_paths)
        if not is_varied:
            changes[key] = plain(value)
    return changes


def hidden_from_law(plan: SamplingPlan, scenario: Scenario, tuned: Iterable[str] = ()) -> SamplingPlan:
    """A random plan with its `beliefs` for this scenario's law. A grid's cell stays what `coop run --set` gives."""
    if not plan.random:
        return plan
    return dataclasses.replace(plan, beliefs=beliefs_for(scenario, (axis.key for axis in plan.axes), tuned))


def notes_on_draws(plan: SamplingPlan) -> list[str]:
    """A note for each drawn key that may change a mass, but cannot be hidden from the law."""
    if not plan.random:
        return []
    notes = []
    for axis in plan.axes:
        drawn = _Varied([axis.key])
        if any(drawn.reach("robots", _ANY, *path) for path in _UNHIDDEN):
            notes.append(f"the law is told each sample's {axis.key}, with any mass that follows from it")
    return notes
