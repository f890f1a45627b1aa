"""The shapes of the built-in robots leave their joints the freedom that the real ones have."""

import itertools

import numpy as np
import pytest

import coop
from coop.model.contact.collision_scene import CollisionScene

ROOM = 0.002  # m: what a plan keeps between two links of a wrist
TWO_ARMS = {"arms": [{"name": side, "tool": f"{side}_tool"} for side in ("left", "right")]}


def least_gap(model, coordinates, count, **keys):
    """Between the robot's own links, on a grid over the whole range of some coordinates."""
    robot = {"model": model, "base": {"type": "fixed"}, **keys}
    team = coop.Team(coop.load_scenario({"duration": 1.0, "robots": [robot]}))
    scene = CollisionScene(team)
    q = team.start.q.copy()
    gaps = []
    for values in itertools.product(*(np.linspace(team.lower[k], team.upper[k], count) for k in coordinates)):
        q[coordinates] = values
        gaps.append(scene.nearest(q, np.zeros(3), np.eye(3), among=scene.kinds == "self").distance)
    return min(gaps)


@pytest.mark.parametrize("model, joint", [*(("irb1600", k) for k in range(6)), *(("irb1600_3", k) for k in range(3))])
def test_each_joint_of_the_irb_1600_has_its_whole_range(model, joint):
    assert least_gap(model, [joint], 41) > ROOM


@pytest.mark.parametrize("model, wrist, keys", [("irb1600", [3, 4, 5], {}), ("two_arm", [5, 6, 7], TWO_ARMS)])
def test_a_wrist_never_meets_itself(model, wrist, keys):
    assert least_gap(model, wrist, 7, **keys) > ROOM
