"""Runs in the lanes of traced code, against the same runs alone in the general kernel. They give the same bits."""

from unittest import mock

import numpy as np
import pytest
import threadpoolctl

import coop
from coop.kernel.integrate.passages import Passage
from coop.model.model import build
from coop.simulation.branching import run_branch
from coop.simulation.lanes import shelves
from coop.simulation.simulator import Simulator
from coop.simulation.together import advance_together, do_alone
from coop.tracing.machine import OPTIMISATION
from tests import traced
from tests.support import random_team


def assert_same(scenarios, width=4, law=None, optimisation=0):
    with traced.eagerly(optimisation) as widths:
        together = traced.in_lanes(scenarios, width, law)
    assert widths == {width}
    np.testing.assert_equal(together, [traced.in_general(scenario, law) for scenario in scenarios])


def variants(scenario, count=6):
    return [
        scenario.replace({"controller.posture_kp": 15.0 + 3 * k, "duration": 0.1 + 0.05 * k, "plant.seed": k})
        for k in range(count)
    ]


@pytest.mark.no_cover
@pytest.mark.parametrize("width", [1, 3, 8])
def test_neighbours_that_diverge_or_end_early_change_nothing(carry, width):
    base = carry.replace({"reference.offset": [0.01, 0.005, 0], "controller.rate": 1000})
    points = [(20, 2.5), (-40, 1), (5, 0.1), (3000, 1), (40, 2.2), (-15, 2), (1, 0.003), (10, 0.5), (60, 0.7), (2, 1)]
    scenarios = [base.replace({"controller.kd": kd, "duration": duration}) for kd, duration in points]
    assert_same(scenarios, width, optimisation=OPTIMISATION)


ROUGH = {"plant.noise.q": 1e-5, "plant.coulomb_friction": 0.05, "plant.slip_speed": 0.1, "plant.saturation": True}


def test_the_general_kernel_answers_at_a_singularity_and_hands_back():
    assert_same([coop.load_scenario("paper_carry", {"duration": 2 + k / 10}) for k in range(5)])


@pytest.mark.no_cover
@pytest.mark.parametrize(
    ("name", "changes"),
    [
        ("panel_three", {"controller.delay": 0.004}),
        ("panel_three", {"controller.rate": 500, "controller.delay": 0.003, **ROUGH}),
        ("lost_grasp", {"robots[0].grasp.release_time": 0.05, "simulation.step": 1e-3}),
        ("sideways_push", {"plant.pushes[0].start": 0.05}),
        ("lossy_network", {}),
    ],
)
def test_delays_noise_events_and_networks(name, changes):
    assert_same(variants(coop.load_scenario(name, changes)))


@pytest.mark.no_cover
def test_teams_that_differ_in_their_numbers_share_lanes_and_others_do_not_mix(tmp_path, carry):
    teams = []
    for seed in range(2):
        (tmp_path / str(seed)).mkdir()
        team = random_team(tmp_path / str(seed), seed, joints=(6, 4), bases=("planar", "planar"))
        team = team.replace({"reference.offset": [0.002, 0, 0]})
        teams += [team.replace({"robots[0].base.mass": mass, "duration": mass / 500}) for mass in (60, 90, 200)]
    assert_same(teams[::2] + variants(carry, 3) + teams[1::2])


class Own(coop.Controller):
    gain = 30.0

    def torque(self, s):
        wanted = -self.gain * np.tanh(s.error) - np.clip(10 * s.error_rate, -1.0, 1.0)
        if s.t > 0.1 and self.gain > 100:
            wanted = np.linalg.solve(2 * np.eye(6), wanted)
        return s.computed_torque(s.acceleration_for(wanted))


def test_a_users_law_runs_in_lanes_whichever_way_its_parameters_take_it(carry):
    base = carry.replace({"reference.offset": [0.01, 0, 0]})
    gains = (10, 200, 30, 40, 300, 20)
    assert_same([base.replace({"controller.gain": gain, "duration": 0.2 + gain / 1000}) for gain in gains], law=Own)


def test_a_group_that_is_abandoned_leaves_its_lanes_fit_for_the_next(carry):
    with traced.eagerly():
        ended = advance_together((traced.to_its_end(Simulator(build(scenario))) for scenario in variants(carry)), 4)
        next(ended)
        ended.close()
    assert_same(variants(carry))


@pytest.mark.no_cover
def test_a_sweep_gives_the_same_table_at_each_width(carry, monkeypatch):
    scenario = carry.replace({"duration": 1.5})
    vary = {"controller.kp": [-8, 3, 30], "controller.kd": [-5, 9]}

    def table():
        found = coop.sweep(scenario, vary, jobs=1)
        return {name: found[name] for name in ("verdict", "outcome", "reason", "feasible", *found.metrics)}

    with traced.never():
        expected = table()
    assert {"stable", "unstable"} <= set(expected["verdict"])
    for width in (1, 4):
        monkeypatch.setenv("COOP_LANES", str(width))
        with traced.eagerly() as widths:
            np.testing.assert_equal(table(), expected)
        assert width in widths
    monkeypatch.setenv("COOP_LANES", "9")
    with pytest.raises(coop.InputError, match="COOP_LANES = '9': must be a whole number from 1 to 8"):
        coop.sweep(scenario, vary, jobs=2)


def test_traced_code_is_kept_in_the_cache(carry, monkeypatch):
    scenario = carry.replace({"duration": 2, "reference.offset": [0.01, 0, 0], "simulation.step": 1e-3})
    monkeypatch.setattr(shelves, "BREAK_EVEN", 5000)
    monkeypatch.setattr(shelves, "IF_REPEATED", 5000)
    first = traced.in_lanes([scenario], 2)
    shelves._build.cache_clear()
    monkeypatch.setattr(shelves, "trace_block", None)
    simulator = Simulator(build(scenario))
    list(advance_together([traced.to_its_end(simulator)], 2))
    simulator.reset()
    list(advance_together([traced.to_its_end(simulator)], 2))
    assert simulator.build.shelves(2)[Passage.EVALUATE].blocks
    np.testing.assert_equal([traced.outcome(simulator)], first)


def test_a_sweep_says_why_its_points_ran_singly(carry):
    scenario = carry.replace({"controller.type": "qp", "duration": 0.05, "simulation.judge": False})
    notes = coop.sweep(scenario, {"controller.kp": [20, 30]}, jobs=1).notes
    assert any("could not run in batches" in note and "the law runs as Python" in note for note in notes)


def test_agents_with_pads_can_be_swept():
    scenario = coop.load_scenario("squeezed_carry", {"controller.type": "consensus", "duration": 0.05})
    scenario = scenario.replace({"simulation.judge": False})
    table = coop.sweep(scenario, {"controller.kp": [5, 10, 15, 20, 25]}, jobs=1)
    alone = coop.simulate(scenario.replace({"controller.kp": 15}))
    assert table["max_error"][2] == alone.summary.max_error


def test_the_short_cut_for_gains_gives_the_same_scenario(carry):
    for scenario in (carry, carry.replace({"controller.type": "impedance"})):
        quick, usual = (
            scenario.replace({"controller.kd": 3, "controller.new": 0.5} | more) for more in ({}, {"title": None})
        )
        assert (quick.to_dict(), quick.origin) == (usual.to_dict(), usual.origin)
        assert scenario.controller.kd == 10.0


def traces_and_misfits(scenarios, width):
    """The traces that these runs need, and the calls that then find no traced code when they are run again."""
    with traced.eagerly(), mock.patch.object(shelves, "trace_block", wraps=shelves.trace_block) as trace_block:
        first = traced.in_lanes(scenarios, width)
        traces = trace_block.call_count
        with mock.patch.object(shelves.Build, "restock", return_value=False) as restock:
            again = traced.in_lanes(scenarios, width)
    np.testing.assert_equal([first, again], 2 * [[traced.in_general(scenario) for scenario in scenarios]])
    return traces, restock.call_count


@pytest.mark.no_cover
def test_runs_that_differ_in_a_zero_come_to_share_one_trace(carry):
    base = carry.replace({"reference.offset": [0.01, 0, 0], "simulation.step": 1e-3, "duration": 0.02})
    gains = [(0, 5), (2, -2)] * 10  # a stiffness of 1, and a damping of 0
    scenarios = [base.replace({"controller.kp": kp, "controller.kd": kd}) for kp, kd in gains]
    traces, misfits = traces_and_misfits(scenarios, 4)
    assert traces and not misfits


@pytest.mark.no_cover
def test_a_trace_that_a_fixed_number_rules_out_is_passed_over(carry):
    base = carry.replace({"reference.offset": [0.01, 0, 0], "simulation.step": 1e-3, "duration": 0.02})
    base = base.replace({"plant.slip_speed": 0.5})
    rubbing, smooth = ([base.replace({"plant.coulomb_friction": friction})] * 4 for friction in (0.01, 0.0))
    with traced.eagerly() as widths:
        traced.in_lanes(rubbing, 2)
        traced.in_lanes(smooth, 2)
        widths.clear()
        found = traced.in_lanes(smooth, 2)
    assert widths == {2}
    np.testing.assert_equal(found[0], traced.in_general(smooth[0]))


SHARED = {}


class ThroughAGlobal(coop.Controller):
    kd = 10.0

    def setup(self, s):
        SHARED["kd"] = self.kd

    def torque(self, s):
        return s.computed_torque(s.acceleration_for(-10 * s.error - SHARED["kd"] * s.error_rate))


class TracedAgain(ThroughAGlobal):
    def torque(self, s):
        return super().torque(s) + 0 * s.holding.sum()  # which changes when an arm lets go


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("law", [ThroughAGlobal, TracedAgain])
def test_no_point_runs_on_what_another_points_setup_has_left_in_a_global(law):
    changes = {"duration": 0.5, "reference.offset": [0.001, 0, 0], "robots[0].grasp.release_time": 0.05}
    scenario = coop.load_scenario("lost_grasp", changes)
    table = coop.sweep(scenario, {"controller.kd": [-2.0, 3.0, 10.0]}, controller=law, jobs=1)
    assert list(table["verdict"]) == ["unstable", "stable", "stable"]
    assert table["growth_rate"] == pytest.approx([np.roots([1, kd, 10]).real.max() for kd in (-2, 3, 10)], rel=0.02)


def test_a_branch_has_one_thread_and_the_run_has_its_users(carry):
    simulator = Simulator(build(carry.replace({"duration": 0.05})))
    start = simulator.data()
    libraries = threadpoolctl.ThreadpoolController().select(user_api="blas")
    threads = []

    def take_steps():
        threads.append({library["num_threads"] for library in libraries.info()})
        Simulator.take_steps(simulator)

    simulator.take_steps = take_steps
    with libraries.limit(limits=2):
        do_alone(traced.to_its_end(simulator))
        do_alone(run_branch(simulator, start, 0.01, 2, 1000))
    assert 2 in threads[0]
    assert threads[-1] == {1}
