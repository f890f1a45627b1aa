"""A scenario's `[goal]`, as poses of the object's centre of mass."""

import numpy as np

from coop.errors import InputError
from coop.geometry.shapes import placement
from coop.model.team import Team
from coop.planning.paths.path import Configuration

FURTHEST = 1000.0  # m


def object_pose(team: Team, key: str, position: list[float], R: np.ndarray) -> Configuration:
    """With the object's frame at that position, and the start's joints. `key` names it in a message."""
    centre = position + R @ team.bodies[0].centre
    if not np.abs(centre - team.start.position).max() <= FURTHEST:
        raise InputError(f"{key}.position = {position}: is more than {FURTHEST:g} m from the start")
    return Configuration(team.start.q, centre, R)


def goal_pose(team: Team) -> Configuration:
    goal = team.scenario.goal
    if goal is None or team.body is None:
        raise InputError("a [goal] is a pose of the object, so it needs an [object]")
    R = team.start.rotation if goal.rpy is None else placement(rpy=goal.rpy)[:3, :3]
    return object_pose(team, "goal", goal.position, R)
