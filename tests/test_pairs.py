"""Every pair of features meets in some case. Each case works or is refused by name, traced or not."""

import itertools

import gymnasium
import numpy as np
import pytest
from numpy.testing import assert_allclose

import coop
import coop.gym
from coop.control.registry import BUILT_IN
from coop.studies.idle_keys.search import IdleKeySearch
from tests import traced
from tests.support import CASES

DURATION = 0.01
RATE = 2000


@pytest.fixture(autouse=True)
def no_search_for_idle_keys(monkeypatch):
    """These cases have many, and finding them would take three times as long as the cases."""
    monkeypatch.setattr(IdleKeySearch, "idle", lambda *arguments: [])


def errors_of(table):
    assert "failed" not in table["status"], table["reason"]
    return table["max_error"]


def run(scenario):
    coop.simulate(scenario)
    return coop.simulate(scenario).error


def sweep(scenario):
    coop.simulate(scenario.replace({"duration": 1e-3}))  # a sweep puts a refusal in its rows
    return errors_of(coop.sweep(scenario, {"duration": np.linspace(0.5, 1, 3) * DURATION}, jobs=1))


def compare(scenario):
    coop.simulate(scenario.replace({"duration": 1e-3}))
    found = coop.compare(scenario, [scenario.controller.type], random=3, vary={"object.mass": "2.5:3.5"}, jobs=1)
    return [errors_of(table) for table in found.laws.values()]


def gym(scenario):
    envs = gymnasium.make_vec("coop/Carry-v0", 2, scenario=scenario, rate=RATE)
    envs.reset(seed=0)
    actions = np.random.default_rng(0).uniform(-0.01, 0.01, (19, *envs.action_space.shape))
    return [envs.step(action)[1] for action in actions]


FEATURES = {
    "robot": {
        "one_arm": {"model": "irb1600", "q": [0.0, 0.3, 0.4, 0.0, -0.7, 0.0]},
        "two_arms": {"model": "two_arm", "joints": {"left_shoulder_pitch": -0.3, "right_shoulder_pitch": -0.3}},
        "flexible": {"model": "flexible_arm", "q": [0.0, 0.3, 0.3, 0.0, -0.6, 0.0]},
    },
    "base": {name: {"type": name} for name in ("planar", "differential", "fixed")},
    "grasp": {
        "rigid": {},
        "ball": {"type": "ball"},
        "compliant": {"type": "compliant", "stiffness": 2e4, "damping": 400.0},
        "friction": {"type": "friction", "friction": 0.8},
    },
    "actuator": {
        "ideal": {},
        "lag": {"lag": 0.01},
        "elastic": {"stiffness": 2e4, "damping": 20.0, "inertia": 0.2},
        "position": {"mode": "position"},
        "velocity": {"mode": "velocity"},
    },
    "law": {name: name for name in BUILT_IN} | {"own": f"{CASES}/saturating_law.py:Saturating"},
    "contact": {"off": False, "on": True},
    "reference": {
        "hold": {"offset": [0.001, 0, 0]},
        "formula": {"type": "formula", "position": ["0.1 * sin(t)^2", 0, "0.05 * t^2"]},
        "waypoints": {"type": "waypoints", "times": [0.5], "positions": [[0.05, 0, 0.02]], "rpy": [[0, 0, 0.05]]},
        "joints": {"type": "joints", "polynomials": {}},
    },
    "command": {command.__name__: command for command in (run, sweep, compare, gym)},
    "control": {"continuous": None, "sampled": RATE},
}
ON_SERVOS = ("position", "velocity")
CLASHES = {("actuator", "law"): r"actuators\.mode", ("law", "reference"): r"reference\.type"}
CLASHES["base", "law"] = r"base\.type"


def pairs_in(case):
    return set(itertools.combinations(case.items(), 2))


def clash_in(case):
    """Two features that cannot go together. The case is refused for them, and so counts for no other pair."""
    if case["law"] != "kinematic" and (case["law"] == "admittance") != (case["actuator"] in ON_SERVOS):
        return "actuator", "law"
    if case["law"] == "joint_pd" and case["reference"] in ("formula", "waypoints"):
        return "law", "reference"
    if case["law"] == "mpc" and case["base"] == "fixed":
        return "base", "law"
    return None


def covering_cases():
    """Each is the best of some seeded draws, at meeting pairs that no earlier case has."""
    random = np.random.default_rng(0)
    levels = [[(name, level) for level in levels] for name, levels in FEATURES.items()]
    missing = {pair for a, b in itertools.combinations(levels, 2) for pair in itertools.product(a, b)}

    def counted(case):
        pairs = pairs_in(case)
        if keys := clash_in(case):
            pairs = pairs_in({name: level for name, level in case.items() if name in keys})
        return pairs & missing

    while missing:
        wanted = dict(min(missing))
        draws = [dict(some[random.integers(len(some))] for some in levels) | wanted for _ in range(100)]
        best = max(draws, key=lambda case: len(counted(case)))
        missing -= counted(best)
        yield best


def scenario_of(case):
    chosen = {name: FEATURES[name][level] for name, level in case.items()}

    def grasp(side):
        return chosen["grasp"] | {"position": [0.0, 0.2 * side, 0.0], "rpy": [0.0, 0.0, -1.5708 * side]}

    def robot(pose):
        base = {"pose": pose, "mass": 200.0, "size": [0.7, 0.6, 0.25], "mount": [0.0, 0.0, 0.25]} | chosen["base"]
        if case["actuator"] == "position" and case["base"] != "fixed":
            base |= {"mode": "velocity", "odometry": {"scale": 1.01, "yaw_drift": 0.01, "noise": 0.01}}
        return chosen["robot"] | {"base": base, "actuators": chosen["actuator"]}

    if case["robot"] == "two_arms":
        arms = [{"tool": f"{name}_tool", "grasp": grasp(side)} for name, side in (("left", 1), ("right", -1))]
        robots = [robot([-0.5, 0.0, 0.0]) | {"arms": arms}]
    else:
        robots = [robot([0.0, 1.05 * side, -1.5708 * side]) | {"grasp": grasp(side)} for side in (1, -1)]
    squeeze = 40.0 if case["grasp"] == "friction" else 0.0
    keys = {
        "duration": DURATION,
        "object": {"mass": 3.0, "size": [0.3, 0.4, 0.3], "position": [0.0, 0.0, 0.8]},
        "robots": robots,
        "reference": chosen["reference"],
        "controller": {
            "type": chosen["law"],
            "rate": chosen["control"],
            "squeeze": squeeze,
        },
        "plant": {"contact": chosen["contact"]},
        "simulation": {"judge": False},
    }
    return coop.load_scenario(keys)


@pytest.mark.no_cover
@pytest.mark.filterwarnings("ignore:.*one at a time")
@pytest.mark.parametrize("case", list(covering_cases()), ids=lambda case: "-".join(case.values()))
@pytest.mark.exhaustive
def test_a_case_works_or_is_refused_by_name(case):
    command = FEATURES["command"][case["command"]]
    if keys := clash_in(case):
        with pytest.raises(coop.InputError, match=CLASHES[keys]):
            command(scenario_of(case))
        return
    in_general = command(scenario_of(case).replace({"simulation.trace": False}))
    with traced.eagerly(most_traces=1):
        assert_allclose(command(scenario_of(case)), in_general, rtol=1e-7, atol=1e-9)
