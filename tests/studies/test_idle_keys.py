"""A key that does nothing is named, and no other key is."""

import contextlib
import json
import re
from typing import ClassVar
from unittest import mock

import numpy as np
import pytest

import coop
from coop.formats import files
from coop.scenario.given import NEEDED, given_keys, is_needed
from coop.studies.idle_keys.search import IdleKeySearch
from coop.studies.tuning.ranges import automatic_ranges
from tests.contacts import arm, loose, squeezed

QUICK = {"duration": 0.1, "simulation.judge": False}
MOVE = {"reference": {"type": "waypoints", "times": [1.0], "positions": [[0.1, 0, 0.05]]}}


def pair(changes=None, robots=(("right", -1), ("left", 1))):
    body = {"mass": 5.0, "size": [0.3, 0.4, 0.3], "position": [0.0, 0.0, 0.85]}
    scenario = {"duration": 1.0, "object": body, "robots": [arm(*robot) for robot in robots]}
    return coop.load_scenario(scenario).replace(QUICK | MOVE | (changes or {}))


def one_arm(changes):
    return pair(changes, [("right", -1)])


def no_object(changes):
    robot = {"model": "two_link", "base": {"type": "fixed"}}
    return coop.load_scenario({"duration": 1.0, "robots": [robot]}).replace(QUICK | changes)


def pads(changes):
    return squeezed(60.0, changes=QUICK | changes)


def named(warnings):
    return sorted(text.partition(" does nothing")[0] for text in warnings if " does nothing" in text)


def idle(scenario, controller=None):
    return named(coop.simulate(scenario, controller=controller).summary.warnings)


IMPEDANCE = {"controller.type": "impedance", "controller.stiffness": 2000.0}
JOINT_PD = {"controller.type": "joint_pd", "reference": None}
NETWORK = {"network.delay": 0.01, "network.loss": 0.3, "network.edges": [["left", "right"]]}
NOISE = {"plant.noise.q": 1e-8}


@pytest.mark.parametrize(
    ("scenario", "context", "keys"),
    [
        (pair, IMPEDANCE, {"controller.kp": 3.0, "controller.kd": [1, 2, 3, 4, 5, 6]}),
        (no_object, {}, {"robots[0].base.speed_limit": 1.0, "robots[0].base.mass": 30.0}),
        (pair, {}, {"object.mesh_scale": 2.0, "object.friction": 0.3}),
        (pair, JOINT_PD, {"controller.posture_kp": 5.0, "controller.model.object_com": [0.1, 0, 0]}),
        (one_arm, {}, {"controller.squeeze": 30.0}),
        (one_arm, {}, {"controller.shares": [2.0]}),
        (
            no_object,
            {},
            {"controller.squeeze": 30.0, "controller.shares": [2.0], "controller.sharing": "non_squeezing"},
        ),
        (pair, {}, {"plant.noise.force": 2.0}),
        (pair, JOINT_PD | NOISE, {"plant.noise.position": 0.01}),
        (pair, {}, NETWORK),
        (pair, {}, {"plant.slip_speed": 0.1, "plant.seed": 3, "plant.beams_start": "straight"}),
        (pair, {}, {"controller.friction_margin": 0.5, "controller.squeeze": "auto"}),
        (pads, {}, {"controller.friction_margin": 0.5}),
        (pair, {"robots[0].actuators.lag": 0.01}, {"robots[0].actuators.kp": 100.0}),
        (no_object, {}, {"plant.saturation": True, "plant.joint_stops": True}),
        (pair, {}, {"plant.sensor_time_constant": 0.1, "plant.stiffness_scale": 2.0, "plant.joint_friction": True}),
    ],
    ids=lambda value: next(iter(value), "") if isinstance(value, dict) else "",
)
def test_a_key_that_does_nothing_is_named(scenario, context, keys):
    assert idle(scenario(context | keys)) == sorted(keys)


@pytest.mark.parametrize(
    ("scenario", "keys"),
    [
        (pair, {"robots[*].base.speed_limit": 1e6, "robots[0].payload": 1e4, "simulation.max_error": 50.0}),
        (pair, {"robots[*].torque_limits": 1e4, "plant.saturation": True, "plant.joint_stops": True}),
        (pair, {"plant.contact": True, "object.friction": 0.9, "controller.damping_threshold": 1e-3}),
        (pair, {"controller.type": "qp", "controller.posture_weight": 0.1, "controller.limit_rate": 5.0}),
        (pair, {"reference": None, "controller.delay": 0.002, "controller.kp": 3.0, "controller.posture_kp": 5.0}),
        (pair, {"controller.shares": [2.0, 2.0], "controller.squeeze": 10.0, "plant.seed": 3} | NOISE),
        (pair, {"controller.type": "consensus", "plant.seed": 3} | NETWORK),
        (pair, {"plant.pushes": [{"force": [0, 0, "t"], "start": 0.08, "end": 20.0}]}),
        (pair, {"plant.coulomb_friction": 1.0, "plant.slip_speed": 0.1, "plant.joint_friction": False}),
        (pair, {"title": "A pair", "plan.margin": 0.5, "metrics.target": 5.0}),
        (pads, {"controller.squeeze": "auto", "controller.friction_margin": 0.5}),
    ],
    ids=lambda value: next(iter(value)) if isinstance(value, dict) else "",
)
def test_a_key_that_acts_is_not_named_even_as_a_limit_that_is_not_reached(scenario, keys):
    assert idle(scenario(keys)) == []


def test_only_the_robot_on_which_a_key_does_nothing_is_named():
    base = {"mass": 20.0, "size": [0.8, 0.6, 0.3]}  # with no size, the mass would decide whether there is a box to hit
    robots = [{"model": "two_link", "base": base | {"type": kind}} for kind in ("planar", "fixed")]
    scenario = no_object({"robots": robots, "robots[*].base.speed_limit": 1.0})
    assert idle(scenario) == ["robots[1].base.mass", "robots[1].base.speed_limit"]


def test_an_obstacles_friction_counts_if_it_is_touched_late():
    table = {"size": [1, 1, 0.2], "position": [0, 0, 0.1], "friction": 0.2}
    thrown = {"start.twist": [0.5, 0, 0, 0, 0, 0]}
    assert idle(loose(duration=0.3, obstacles=[table], changes=thrown, position=[0, 0, 0.6])) == []


class Own(coop.Controller):
    kp = 10.0
    forgotten = 1.0
    overwritten = 1.0
    switched_off = 1.0
    integral = False
    largest = 1e30
    largest_copied = 1e30
    accuracy = 1e-3
    late = 1.0

    def setup(self, s):
        self.scale = 2 * self.overwritten
        self.scale = 1.0
        self.bounds = np.full(len(s.q), self.largest_copied)

    def torque(self, s):
        step = 1.0
        while step > self.accuracy:  # it would never end on a bound below zero
            step /= 2
        tau = self.scale * s.computed_torque(-self.kp * s.error - 5 * s.error_rate)
        if self.integral:
            tau = tau * self.switched_off
        if 0.041 < s.t < 0.059:
            tau = tau + self.late
        if np.abs(tau).max() > self.largest:
            tau = np.zeros(len(tau))
        return np.minimum(tau, self.bounds)


@pytest.mark.no_cover
def test_the_parameters_that_a_users_law_does_not_use_are_named():
    changed = ("kp", "forgotten", "overwritten", "switched_off", "accuracy", "late")
    changes = {f"controller.{name}": 0.5 for name in changed}
    changes |= {"controller.largest": 1e14, "controller.largest_copied": 1e14}
    assert idle(pair(changes), Own) == ["controller.forgotten", "controller.overwritten", "controller.switched_off"]


def test_a_law_that_draws_random_numbers_finds_the_generator_as_its_run_left_it():
    class Shaky(coop.Controller):
        forgotten = 1.0

        def torque(self, s):
            return np.random.normal(size=len(s.q))

    draws = []
    for changes, expected in (({}, []), ({"controller.forgotten": 2.0}, ["controller.forgotten"])):
        np.random.seed(0)
        assert idle(no_object({"controller.rate": 100.0} | changes), Shaky) == expected
        draws.append(np.random.random())
    assert draws[0] == draws[1]


def test_the_file_that_a_law_holds_open_keeps_its_whole_run(tmp_path):
    class Logging(coop.Controller):
        kd = 1.0

        def setup(self, s):
            self.log = files_to_close.enter_context((tmp_path / "log.csv").open("w", buffering=1))

        def torque(self, s):
            print(s.t, file=self.log)
            return -self.kd * s.v

    with contextlib.ExitStack() as files_to_close:
        changes = {"controller.rate": 100.0, "controller.kd": 3.0}
        assert idle(no_object(changes), Logging) == []
    assert np.unique(np.loadtxt(tmp_path / "log.csv").round(9)) == pytest.approx(np.linspace(0, 0.1, 11))


def test_a_loop_over_numbers_tries_each_key_once_and_still_names_what_does_nothing():
    class Counted(coop.Controller):
        kp: coop.Gain = 10.0
        weight = 1.0
        extra = 1.0
        setups: ClassVar[list] = []

        def setup(self, s):
            self.setups.append(s.t)

        def torque(self, s):
            tau = s.computed_torque(-self.kp @ s.error - 5 * s.error_rate)
            return tau + self.extra if self.weight else tau

    def setups_for(changes):
        Counted.setups.clear()
        assert idle(pair({"controller.extra": 0.5} | changes), Counted) == []
        return len(Counted.setups)

    assert setups_for({"controller.kp": 3, "controller.weight": 0.5}) > 1
    assert setups_for({"controller.kp": 4, "controller.weight": 0.7, "object.mass": 6.0}) == 1
    for _ in range(2):
        changes = {"controller.kp": 4, "controller.weight": 0.0, "controller.extra": 0.5}
        assert idle(pair(changes), Counted) == ["controller.extra"]


def test_a_study_makes_no_whole_run_for_keys_that_act_from_the_start():
    class Timed(coop.Controller):
        kp = 10.0
        times: ClassVar[list] = []

        def torque(self, s):
            self.times.append(s.t)
            return s.computed_torque(-self.kp * s.error - 5 * s.error_rate)

    with mock.patch("coop.model.model.find_law", return_value=Timed):
        search = IdleKeySearch(pair({"duration": 5.0, "controller.kp": 3.0}))
        assert search.idle(search.given()) == []
    assert 0 < max(Timed.times) < 0.1


def test_a_saved_scenario_spells_out_its_defaults_and_names_none(tmp_path):
    coop.simulate(pair(IMPEDANCE)).save(tmp_path)
    assert "kp = 10" in (tmp_path / "scenario.toml").read_text()
    assert idle(tmp_path / "scenario.toml") == []


@pytest.mark.parametrize("name", files.built_in("scenarios"))
def test_every_key_of_a_built_in_scenario_acts(name):
    search = IdleKeySearch(coop.load_scenario(name))
    assert search.idle(search.given()) == []


def test_the_keys_that_are_never_tried_exist():
    schema = coop.Scenario.model_json_schema()
    known = {name for table in (schema, *schema["$defs"].values()) for name in table["properties"]}
    assert {name for names in NEEDED.values() for name in names.split()} <= known
    tried = [given.key for given in given_keys(coop.load_scenario("two_arm_carry")) if not is_needed(given.key)]
    assert "robots[0].base.mass" in tried
    assert not [key for key in tried if "position" in key]


@pytest.mark.no_cover
@pytest.mark.parametrize(
    ("vary", "random", "expected"),
    [
        ({"controller.kp": [5, 10], "controller.stiffness": [1e3, 2e3]}, None, ["controller.kp"]),
        ({"controller.kp": [5, 20], "controller.stiffness": [1e3, None, 2e3]}, None, []),
        ({"controller.kp": "5:20", "object.mass": "4:6"}, 3, ["controller.kp"]),
        ({"plant.seed": [1, 2], "plant.noise.q": [0, 1e-4]}, None, []),
        ({"plant.noise.force": [0, 1], "controller.type": ["backstepping"]}, None, ["plant.noise.force"]),
        ({"plan.margin": [0.1, 0.2]}, None, ["plan.margin"]),
    ],
)
def test_a_sweep_names_a_key_that_does_nothing_at_any_of_its_points(vary, random, expected):
    table = coop.sweep(pair(IMPEDANCE), vary, random=random, jobs=1)
    assert table.counts["failed"] == 0
    assert named(table.warnings) == named(table.notes) == expected


def test_a_swept_key_that_acts_only_in_the_middle_of_a_grid_is_not_named():
    class Banded(coop.Controller):
        band = 0.0
        push = 1.0
        forgotten = 1.0

        def torque(self, s):
            return self.push - s.v if self.band == 1 else -s.v

    vary = {"controller.band": [0.0, 1.0, 2.0], "controller.push": [1.0, 5.0], "controller.forgotten": [1.0, 2.0]}
    with mock.patch("coop.model.model.find_law", return_value=Banded):
        table = coop.sweep(no_object({"controller": {}}), vary, jobs=1)
    assert named(table.warnings) == ["controller.forgotten"]


@pytest.mark.parametrize(("count", "scope"), [(3, ""), (40, r" at the 1\d of 40 points where it was tried")])
def test_a_sweep_says_that_a_key_does_nothing_only_where_it_knows(count, scope):
    """`push` is not varied, and acts only inside the grid."""

    class Banded(coop.Controller):
        band = 0.0
        push = 1.0
        forgotten = 1.0

        def torque(self, s):
            return self.push - s.v if 0.6 < self.band < 1.4 else -s.v

    scenario = no_object({"controller": {"push": 2.0, "forgotten": 2.0}})
    table = coop.sweep(scenario, {"controller.band": f"0:2:{count}"}, controller=Banded, jobs=1)
    (warning,) = table.warnings
    assert re.fullmatch(f"controller.forgotten does nothing{scope}: the run is the same with other values", warning)


def test_a_swept_limit_that_is_not_reached_gives_equal_rows_and_no_warning():
    table = coop.sweep(pair(), {"simulation.max_error": [1, 2], "object.mass": [4, 5]}, jobs=1)
    assert table.warnings == []
    assert [note for note in table.notes if "same row" in note] == [
        "these values of simulation.max_error all give the same row"
    ]


def test_the_sweep_command_warns(cli, tmp_path):
    (tmp_path / "a.toml").write_text(no_object({}).to_toml())
    done = cli("sweep", "a.toml", "--vary", "robots[*].base.speed_limit=1,2", "--jobs", 1, "--no-report", "--json")
    assert named(json.loads(done.stdout)["warnings"]) == ["robots[*].base.speed_limit"]


def test_tuning_leaves_out_what_does_nothing_and_names_it_if_asked_for():
    scenario = pair(IMPEDANCE)
    assert [own.key for own in automatic_ranges(scenario)] == ["controller.stiffness", "controller.internal_gain"]
    tuning = coop.tune(scenario, {"controller.kp": "1:9", "controller.stiffness": "1e3:2e3"}, budget=4, jobs=1)
    assert named(tuning.warnings()) == ["controller.kp"]


@pytest.mark.no_cover
@pytest.mark.parametrize("draws", [{}, {"random": 2, "vary": {"object.mass": "4:6"}}])
def test_a_comparison_warns_of_a_laws_own_key_and_notes_one_that_is_for_another_law(draws):
    scenario = coop.load_scenario(pair({"network.delay": 0.01, "object.mesh_scale": 2.0}).to_dict())
    laws = {"impedance": {"stiffness": 2e3, "kp": 3.0}, "consensus": {}}
    found = coop.compare(scenario, laws, jobs=1, **draws)
    assert named(found.warnings()) == ["[impedance, consensus] object.mesh_scale", "[impedance] controller.kp"]
    assert named(found.notes()) == ["[impedance] network.delay"]
