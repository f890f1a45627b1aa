import math

import numpy as np
import pytest
from numpy.testing import assert_allclose

import coop
from coop.verification.mjcf import omissions
from coop.views.scene.animation import build_scene
from tests.crossings import carry, gaps

BALL = {"name": "ball", "size": [0.1, 0.1, 0.1]}
REACH = 0.5 + 0.05  # from the middle of a base, at which the ball touches its back


def behind(x):
    """The team stands still, with the ball behind its left base."""
    return carry([BALL | {"position": [x, 0.6, 0.15]}], duration=0.5)


@pytest.mark.usefixtures("motion_only")
def test_the_least_clearance_is_that_of_the_formula():
    check = gaps(coop.simulate(behind("-0.8 - 3*(t - 0.255)^2")))["left/base and ball"]
    assert check.ok
    assert check.clearance == pytest.approx(0.8 - REACH, abs=3e-3)


@pytest.mark.parametrize(
    "x, first",
    [
        ("-2 + 1.5*exp(-((t - 0.2534)/0.0005)^2)", 0.2534),  # a pulse between two samples
        ("-1.25 - 0.75*cos(200*pi*t)", 0.0044),  # furthest, and at rest, at every sample
        ("min(-2 + 1500*max(0, 0.001 - abs(t - 0.2534)), 0)", 0.2534),
    ],
)
def test_a_collision_between_samples_is_found(x, first):
    result = coop.simulate(behind(x))
    check = gaps(result)["left/base and ball"]
    assert result.summary.feasible is False
    assert check.time == pytest.approx(first, abs=1e-3)
    assert check.clearance == pytest.approx(0.5 - REACH, abs=3e-3)


@pytest.mark.usefixtures("motion_only")
def test_a_turning_bar_hits_even_a_fixed_base():
    bar = {"name": "bar", "size": [2.0, 0.02, 0.02], "position": [-1.3, 0.6, 0.15], "rpy": [0, 0, "pi/2 - 3*t"]}
    result = coop.simulate(carry([bar], duration=0.5, base={"type": "fixed"}))
    corner = math.atan2(0.35, 0.8) + 0.01 / math.hypot(0.35, 0.8)
    assert gaps(result)["left/base and bar"].time == pytest.approx((math.pi / 2 - corner) / 3, abs=5e-3)


@pytest.mark.usefixtures("motion_only")
def test_it_is_drawn_where_its_formulas_put_it_and_stored(tmp_path):
    scenario = carry([BALL | {"position": ["-2 + t", "sin(t)", 0.5], "rpy": [0, 0, "0.3 + 2*t"]}], duration=0.2)
    coop.simulate(scenario).save(tmp_path / "run")
    result = coop.load_result(tmp_path / "run")
    scene = build_scene(result, np.arange(len(result.t)))
    (ball,) = [actor for actor in scene.actors if actor.name == "moving/0"]
    assert not scene.obstacles
    assert_allclose(ball.motion.position[:, :2], np.column_stack([result.t - 2, np.sin(result.t)]), atol=1e-12)
    assert_allclose(ball.motion.rotation.as_rotvec()[:, 2], 0.3 + 2 * result.t, atol=1e-12)
    assert omissions(coop.Team(scenario)) == ["an obstacle that moves stays where it starts (ball)"]


def test_a_formula_without_t_is_a_fixed_obstacle():
    (ball,) = coop.Team(behind("-pi/2").replace({"plant.contact": True})).obstacles
    assert ball.motion is None
    assert ball.shape.placement[0, 3] == -math.pi / 2


@pytest.mark.parametrize(
    "action, words",
    [
        (lambda: behind("-2 + t").replace({"plant.contact": True}), r"obstacles\[0\] \(ball\) moves.*plant.contact"),
        (lambda: coop.plan(behind("-2 + t")), r"obstacles\[0\] \(ball\) moves.*coop plan"),
        (lambda: coop.Team(behind("-2 + step(t - 0.2)")), r"position\[0\].*jumps at t = 0.2 s"),
        (lambda: coop.Team(behind("-2 + sqrt(0.3 - t)")), r"position\[0\].*not finite"),
        (lambda: behind("2t"), r"obstacles\[0\].position"),
    ],
)
def test_what_cannot_go_with_it_is_refused_by_name(action, words):
    with pytest.raises(coop.InputError, match=words):
        action()
