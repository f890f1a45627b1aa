"""Many runs stepped together, against a Plant or a Simulator for each."""

import copy
import dataclasses

import numpy as np
import pytest

import coop
from coop.kernel.integrate.passages import Passage
from coop.kernel.integrate.status import Status
from coop.model.model import build
from coop.simulation.ensemble import Ensemble, Passive
from coop.simulation.simulator import Simulator
from tests import traced

EVENTFUL = {
    "plant.noise.q": 1e-5,
    "plant.pushes": [{"force": [20, 0, 0], "start": 0.0205, "end": 0.05}],
    "robots[1].grasp.release_time": 0.58,
    "controller.delay": 0.002,
}


def test_given_torques_move_each_run_as_they_do_a_plant(carry):
    scenario, random = (
        carry.replace({"controller.rate": 1000, "duration": 0.06, "plant.noise.v": 1e-3}),
        np.random.default_rng(0),
    )
    ensemble, plant = Ensemble(build(scenario, Passive), 5, 1e-3, width=4), coop.Plant(scenario)
    for _ in range(59):
        assert (ensemble.status == Status.PAUSED).all()
        torques = random.normal(0, 20, (5, 12))
        seen, s = ensemble.step(torques), plant.step(torques[2])
        for name in ("q", "v", "position", "rotation", "twist", "error", "error_rate", "wrench"):
            expected = getattr(s, name).ravel()
            assert np.abs(seen[name][2].ravel() - expected).max() < 1e-9 * max(np.abs(expected).max(), 1.0), name
    ensemble.step(torques)
    assert (ensemble.status == Status.FINISHED).all()
    assert ensemble.singly is None
    assert np.abs(seen["q"][0] - seen["q"][1]).max() > 1e-5


@pytest.mark.parametrize("rate, duration", [(4000, 0.62), (None, 0.08)])
def test_lanes_equal_single_runs_through_events_resets_and_divergence(carry, rate, duration):
    model = build(carry.replace({"controller.rate": rate, "duration": duration, **EVENTFUL}))
    both, random = [Ensemble(model, 6, 0.004, width=width) for width in (1, 4)], np.random.default_rng(0)
    stiffer = dataclasses.replace(model.parameters, gains={"kp": 30.0, "kd": 25.0})
    for step in range(round(duration / 0.004) + 6):
        residual = random.normal(0, 5, (6, 12)) * np.array([1, 1, 1e5, 1, 1, 1])[:, None]
        np.testing.assert_equal(*(ensemble.step(residual) for ensemble in both))
        np.testing.assert_equal(*((ensemble.t, ensemble.status) for ensemble in both))
        for ensemble in both if step == 9 else ():
            ensemble.reset(4, stiffer, seed=3)
    assert both[1].singly is None
    assert both[1].status[[0, 4]].tolist() == [Status.FINISHED, Status.PAUSED]
    assert both[1].status[2] > Status.FINISHED


def test_without_a_residual_it_is_the_laws_own_run(carry):
    model = build(carry.replace({"controller.rate": 1000, "duration": 2.2, "reference.offset": [0.01, 0, 0]}))
    ensemble, simulator = Ensemble(model, 3, 0.02), Simulator(model, trace_length=0)
    for step in range(1, 111):
        seen = ensemble.step(np.zeros((3, 12)))
        simulator.advance(step * 0.02)
    np.testing.assert_array_equal(ensemble.simulator(1).x, simulator.x)
    np.testing.assert_array_equal(seen["true_error"][1], simulator.monitor.error)
    for bad in (np.zeros(12), np.full((3, 12), np.nan), "none"):
        with pytest.raises(coop.InputError, match="needs 3 × 12 finite numbers"):
            ensemble.step(bad)


def test_traced_code_gives_the_general_kernels_readings_on_and_between_ticks(carry):
    model = build(carry.replace({"controller.rate": 1000, "reference.offset": [0.01, 0, 0]}))
    residuals = np.random.default_rng(0).normal(0, 1, (100, 5, 12))
    residuals[:, :3] = 0.0  # these runs extrapolate

    def record(period):
        ensemble = Ensemble(model, 5, period, width=4)
        seen = [copy.deepcopy(ensemble.step(residual)) for residual in residuals]
        return seen, ensemble.simulator(1).monitor.max_distance

    with traced.never():
        expected = [record(period) for period in (0.001, 0.0015)]
    with traced.eagerly():
        found = [record(period) for period in (0.001, 0.0015)]
        assert Ensemble(model, 1, 0.001).simulator(0).build.shelves(4)[Passage.OBSERVE].blocks
    np.testing.assert_equal(found, expected)
