import daqp
import numpy as np
import pytest
from numpy.testing import assert_allclose

import coop
from coop.model.model import build
from coop.simulation.simulator import Simulator
from coop.views.charts.run import signals
from coop.views.scene.animation import build_scene
from tests.crossings import LIMITS, carry, gaps, least_distance, person

MPC = {"controller.type": "mpc", "controller.rate": 50.0, "simulation.judge": False}
COARSE = MPC | {"controller.period": 0.4, "controller.horizon": 4.8}


@pytest.mark.no_cover
def test_backstepping_hits_the_person_and_mpc_gives_way():
    blind = coop.simulate(coop.load_scenario("crossing", {"controller.type": "backstepping"}))
    assert not gaps(blind)["object and person"].ok
    result = coop.simulate("crossing")
    summary = result.summary
    assert (summary.verdict, summary.feasible, summary.on_target) == ("stable", True, True)
    assert summary.law_metrics == {"failed_solves": 0}
    assert min(check.clearance for check in gaps(result).values()) > 0.15
    assert (result["signal_solve_time"] > 0).all()

    path = result["signal_predicted_path"]
    now, later = np.searchsorted(result.t, [4.0 - 1e-6, 5.0 - 1e-6])
    assert np.abs(result.error[later, :2]).max() > 0.3
    assert_allclose(path[now, 5], result.object_position[later], atol=0.05)
    beads = [actor for actor in build_scene(result, np.array([now])).actors if actor.name.startswith("prediction/")]
    assert_allclose([bead.motion.position[0] for bead in beads], path[now])
    assert len(signals(result).subplots) == 2


@pytest.mark.usefixtures("motion_only")
def test_it_goes_round_a_pillar_that_is_straight_ahead():
    result = coop.simulate(carry([person(3.0, 0.0)], metres=5.0, seconds=8.0, duration=13.0, **COARSE))
    assert result.summary.on_target
    assert least_distance(result) > 0.1
    assert all(check.ok for check in result.summary.checks)


@pytest.mark.usefixtures("motion_only")
def test_with_nothing_in_the_way_it_follows_as_qp_does():
    scenario = carry(None, metres=0.5, seconds=2.0, **MPC, **{"reference.rpy": [[0, 0, 0.2]]})
    assert_allclose(coop.simulate(scenario).q, coop.simulate(scenario.replace({"controller.type": "qp"})).q, atol=1e-9)


@pytest.mark.usefixtures("motion_only")
def test_an_offset_dies_away_with_a_double_pole():
    changes = {"start.offset": [0.0, 0.05, 0.0], "controller.period": 0.04, "controller.horizon": 2.0}
    result = coop.simulate(carry(None, **MPC | changes | {"controller.return_rate": 3.0}, duration=0.6))
    assert_allclose(-result.error[:, 1], 0.05 * (1 + 3 * result.t) * np.exp(-3 * result.t), atol=1e-3)


@pytest.mark.usefixtures("motion_only")
def test_it_keeps_the_bases_limits_and_their_formation_where_the_reference_is_too_quick():
    result = coop.simulate(carry(None, metres=3.0, seconds=2.0, duration=7.0, **MPC))
    assert result.summary.on_target
    assert 0.8 * LIMITS["speed_limit"] < np.abs(result.v[:, 0]).max() < LIMITS["speed_limit"]
    assert all(check.ok for check in result.summary.checks)
    assert np.ptp(result.q[:, 3:9], axis=0).max() < 0.15


def test_it_brakes_while_the_solver_fails_and_then_goes_on(monkeypatch):
    class Failing(coop.laws.MPC):
        def plan(self, s):
            with monkeypatch.context() as patch:
                if 1.5 < s.t < 3.5:  # with a base's limit to keep, which takes the solver
                    patch.setattr(self, "speed_limits", np.full(2, 1e-9))
                    patch.setattr(daqp, "solve", lambda H, *_, **__: (np.zeros(len(H)), 0.0, -1, {}))
                super().plan(s)

    result = coop.simulate(carry(None, metres=1.5, seconds=4.0, duration=8.0, **COARSE), controller=Failing)
    speed = np.interp([1.6, 2.0, 3.5], result.t, result.object_twist[:, 0])
    assert speed[0] - speed[1] == pytest.approx(0.4 * 0.9 * LIMITS["acceleration_limit"], abs=0.02)
    assert abs(speed[2]) < 1e-3
    assert result.summary.on_target
    assert result.summary.law_metrics == {"failed_solves": 5}
    (warning,) = result.summary.warnings
    assert warning.endswith("braked, first at t = 1.60 s")


def test_it_says_when_there_is_no_escape():
    wall = {"size": [3.0, 30.0, 2.0], "position": ["6 - 5*t", 0.0, 1.0]}
    result = coop.simulate(carry([wall], duration=0.1, **COARSE))
    assert "braked, first at t = 0.00 s" in result.summary.warnings[0]


def test_a_run_that_is_restored_has_its_plan_again():
    scenario = carry([person(2.0, "3 - t")], metres=2.0, duration=1.5, **COARSE)
    simulator = Simulator(build(scenario))
    simulator.advance(0.5)
    data = simulator.data()
    simulator.advance()
    end = simulator.x.copy()
    simulator.restore(data)
    simulator.advance()
    assert np.array_equal(simulator.x, end)


def test_an_unstable_tracker_is_judged_so():
    unstable = {"controller.type": "mpc", "controller.kp": 1.0, "controller.kd": -3.0, "controller.period": 1.0}
    assert coop.simulate(carry(None, duration=0.5, **unstable)).summary.verdict == "unstable"


@pytest.mark.parametrize(
    "changes, words",
    [
        ({"robots[1].base": {"type": "fixed", "pose": [0, 0.6, 0]}}, r"base.type of left"),
        ({"controller.horizon": 0.2}, r"controller.horizon"),
        ({"controller.period": 0.0}, r"controller.period"),
        ({"controller.clearance": -0.1}, r"controller.clearance"),
    ],
)
def test_what_it_cannot_do_is_refused_by_name(changes, words):
    with pytest.raises(coop.InputError, match=words):
        coop.simulate(carry(None, **MPC | changes))
