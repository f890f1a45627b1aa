"""The limits of bases and of mimic joints: reported always, clipped under saturation, and kept by `qp`."""

import functools
import re

import numpy as np
import pytest

import coop
from coop.model.model import build
from coop.simulation.simulator import Simulator
from tests import vehicles
from tests.support import ROOT, UNJUDGED
from tests.vehicles import EFFORT, RADIUS, SPIN, TRACK

FAULTS = ROOT / "tests" / "faults" / "limits"
SIZES = {
    "speed": lambda result: np.hypot(*result.v[:, :2].T),
    "acceleration": lambda result: np.hypot(*result.a[:, :2].T),
    "force": lambda result: np.hypot(*result.tau[:, :2].T),
    "yaw_speed": lambda result: np.abs(result.v[:, 2]),
    "yaw_acceleration": lambda result: np.abs(result.a[:, 2]),
    "yaw_torque": lambda result: np.abs(result.tau[:, 2]),
}


def test_follower_passes_its_own_range_and_speed():
    """It is at 2 · 0.5 t, and so passes 0.5 rad at 0.5 s."""
    position, speed = coop.simulate(FAULTS / "follower.toml").summary.warnings
    assert re.fullmatch(r"a/j2 passes its upper joint limit of 0.5 rad at t = 0.5\d\d s, and reaches 2", position)
    assert speed == "a/j2 passes its speed limit of 0.6 rad/s at t = 0.000 s, and reaches 1"


def test_qp_keeps_a_follower_within_its_limits():
    keys = {"object": {"mass": 0.1, "size": [0.1] * 3}, "controller.type": "qp", "duration": 1.5}
    keys |= {"reference.polynomials.j1": [0, 0, 0.2], "simulation.max_angle": 3.0} | UNJUDGED
    result = coop.simulate(coop.load_scenario(FAULTS / "follower.toml", keys))
    assert 0.49 < 2 * result.q.max() <= 0.5 and 0.55 < 2 * result.v.max() <= 0.6
    assert not result.summary.limit_violations


def test_fast_base_can_be_given_a_speed_limit():
    """A minimum-jerk move of 15 m in 3 s peaks at 1.875 · 5 m/s, half way."""
    keys = {"robots[*].base.speed_limit": 1.0, "controller.type": "backstepping"}
    simulator = Simulator(build(coop.load_scenario(FAULTS / "fast_base.toml", keys)))
    simulator.advance()
    assert simulator.monitor.base_speed.peak == pytest.approx(9.375, rel=1e-3)
    assert simulator.monitor.base_speed.peak_time == pytest.approx(1.5, abs=0.02)
    keys = {"robots[*].base.speed_limit": 1.0, "duration": 0.6} | UNJUDGED
    kept = coop.simulate(coop.load_scenario(FAULTS / "fast_base.toml", keys))
    assert 0.99 < SIZES["speed"](kept).max() <= 1.0


def carry(kind, changes):
    base = {"type": kind, "mass": 60.0, "size": [2.0, 2.0, 0.3], "mount": [0, 0, 0.3]}
    move = {"type": "waypoints", "times": [1.5], "positions": [[0.25, 0.1, 0]], "rpy": [[0, 0, 0.2]]}
    keys = {"object": {"mass": 1.0, "size": [0.1] * 3}, "reference": move, "controller.rate": 500.0}
    return coop.simulate(vehicles.alone(vehicles.ur5(base=base), keys | changes | UNJUDGED))


@functools.cache
def unlimited_carry(kind):
    return carry(kind, {})


@pytest.mark.parametrize("kind", ["planar", "differential"])
@pytest.mark.parametrize("name", SIZES)
def test_base_limit_is_reported_and_kept_by_qp(kind, name):
    """The limit is 0.7 of what the move takes. A held torque lets an acceleration drift a little between ticks."""
    peak = SIZES[name](unlimited_carry(kind)).max()
    limit = {f"robots[0].base.{name}_limit": 0.7 * peak}
    (passed,) = [warning for warning in carry(kind, limit).summary.warnings if "the base of r" in warning]
    assert f"passes its {name.replace('_', ' ')} limit" in passed
    assert float(passed.split()[-1]) == pytest.approx(peak, rel=0.02)
    kept = carry(kind, limit | {"controller.type": "qp"})
    assert 0.98 < SIZES[name](kept).max() / (0.7 * peak) <= 1 + 1e-9
    assert kept.summary.max_error < 1e-3  # the arm makes up for it
    assert "acceleration" in name or not [warning for warning in kept.summary.warnings if "the base of" in warning]


def test_saturation_clips_the_force_along_its_direction():
    keys = {"controller": {"type": "open_loop", "inputs": [300.0, 400.0, -50.0, 0, 0]}, "plant.saturation": True}
    base = {"mass": 50.0, "size": [1, 1, 0.3], "force_limit": 100.0, "yaw_torque_limit": 5.0}
    result = coop.simulate(vehicles.alone({"model": "rr", "base": base}, keys | {"duration": 0.1}))
    np.testing.assert_allclose(result.tau[:, :3], np.tile([60, 80, -5], (len(result.t), 1)))
    assert result.summary.warnings[0] == (
        "the base of r saturates at its force limit of 100 at t = 0.000 s; the controller asks for up to 500"
    )


def test_each_wheel_saturates_on_its_own(tmp_path):
    """The left one is asked for 0.06 (250 / 2 − 30 / 0.4) = 3 N·m, and the right one for 12."""
    cart = {"model": vehicles.cart(tmp_path), "tool": "arm_tip", "base": {"type": "differential"}}
    keys = {"controller": {"type": "open_loop", "inputs": [250.0, 0, 30.0, 0, 0, 0]}, "duration": 0.3}
    free = coop.simulate(vehicles.alone(cart, keys))
    np.testing.assert_allclose(free.wheel_torque[0, 0], [3, 12])
    said = "\n".join(free.summary.warnings)
    assert "wheel torque limit of 9 N·m at t = 0.000 s, and reaches 12" in said
    spin = (SIZES["speed"](free) + TRACK / 2 * SIZES["yaw_speed"](free)).max() / RADIUS
    assert re.search(rf"wheel speed limit of 10 rad/s .* reaches {spin:.4g}", said)
    clipped = coop.simulate(vehicles.alone(cart, keys | {"plant.saturation": True}))
    np.testing.assert_allclose(clipped.wheel_torque[0, 0], [3, EFFORT])


def test_qp_keeps_the_files_wheel_speed(tmp_path):
    cart = {"model": vehicles.cart(tmp_path), "tool": "arm_tip", "base": {"type": "differential"}}
    move = {"type": "waypoints", "times": [2.0], "positions": [[-0.8, 0, 0]]}
    keys = {"object": {"mass": 1.0, "size": [0.1] * 3}, "reference": move, "duration": 1.5} | UNJUDGED
    result = coop.simulate(vehicles.alone(cart, keys | {"controller.type": "qp", "controller.rate": 500.0}))
    assert 0.99 < SIZES["speed"](result).max() / (SPIN * RADIUS) <= 1
