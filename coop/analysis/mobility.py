"""Whether the team can do what the reference asks, and whether its grasps control the object."""

import numpy as np
import pinocchio as pin

from coop.model.coupling import Coupling
from coop.model.model import Model
from coop.model.motion.reference import guiding_grasp, reference_record, seek
from coop.model.parts import State
from coop.model.team import Team
from coop.reference.paths import ReferenceMotion
from coop.robot.held import held_rows

NOTICEABLE = 1e-4  # m or rad
BLOCKED = 0.3  # of an error: a smaller part across the free directions may be their curvature
FIRST_TRIES = 12  # samples, between which the first blocked one is then found by bisection
GOLDEN_SHARES = np.sort(np.arange(32) * 0.618 % 1)  # of the duration. Even ones could all fall on the zeros of a sine
_MOTIONS = ("motion along x", "motion along y", "motion along z", "a turn about x", "a turn about y", "a turn about z")


def _blocked(team: Team, arrays: dict[str, np.ndarray], k: int) -> tuple[Coupling, np.ndarray | None]:
    """The part of a sample's error that no motion of the team can reduce, if it is a real part of it."""
    rotation = pin.Quaternion(arrays["object_quaternion"][k].copy()).matrix()
    state = State(arrays["q"][k], arrays["v"][k], arrays["object_position"][k], rotation)
    holding = [grasp.holds_at(arrays["t"][k]) for grasp in team.grasps]
    coupling = team.coupling(state, holding)
    free = coupling.free_directions()
    error = arrays["error"][k]
    blocked = error - free @ (free.T @ error)
    if np.linalg.norm(blocked) > max(NOTICEABLE, BLOCKED * np.linalg.norm(error)):
        return coupling, blocked
    return coupling, None


def _lacks_freedom(team: Team) -> bool:
    """Whether some robot cannot move its tools in all the directions that its grasps hold."""
    for robot in team.robots:
        rows = [arm.grasp.rows for arm in robot.arms]
        if robot.rank(rows) < sum(rows):
            return True
    return False


def _first_blocked_sample(team: Team, arrays: dict[str, np.ndarray]) -> int | None:
    """A reference that leaves the free directions leaves an error across them, so only samples with error are tried."""
    samples = np.flatnonzero(np.linalg.norm(arrays["error"], axis=1) > NOTICEABLE).tolist()
    if not samples:
        return None

    def is_blocked(i: int) -> bool:
        return _blocked(team, arrays, samples[i])[1] is not None

    clear = -1
    for found in np.unique(np.linspace(0, len(samples) - 1, FIRST_TRIES).astype(int)):
        if is_blocked(found):
            break
        clear = found
    else:
        return None
    while found - clear > 1:
        middle = (found + clear) // 2
        if is_blocked(middle):
            found = middle
        else:
            clear = middle
    return samples[found]


def blocked_reference(team: Team, arrays: dict[str, np.ndarray]) -> list[str]:
    """A warning, if the reference asks for a motion that the team cannot make. `arrays` are the run's."""
    if not _lacks_freedom(team):
        return []
    k = _first_blocked_sample(team, arrays)
    if k is None:
        return []
    coupling, blocked = _blocked(team, arrays, k)
    assert blocked is not None
    names = []
    for i, J, A in coupling.held_blocks():
        asked = A @ blocked
        out_of_reach = asked - J @ np.linalg.pinv(J, 1e-6) @ asked
        if np.linalg.norm(out_of_reach) > 0.01 * np.linalg.norm(blocked):
            names.append(team.robots[i].name)
    who = ", ".join(names) if names else "the team"
    return [
        f"the reference leaves the team's free directions at t = {arrays['t'][k]:.3f} s: "
        f"it asks mostly for {_MOTIONS[np.abs(blocked).argmax()]}, which {who} cannot follow"
    ]


def disagreeing_joints(team: Team, reference: ReferenceMotion, duration: float) -> list[str]:
    """Under a `joints` reference the first arm says where the object goes; the others may not agree."""
    if reference.path is not None or len(team.grasps) < 2:
        return []
    record = reference_record(team, reference)
    guide = guiding_grasp(team)
    shares = GOLDEN_SHARES if reference.formulas else np.linspace(0, 1, 5)
    for t in shares * min(duration, reference.joints.breaks[1]):
        q = seek(record, t).joints.value
        tools = {}
        for grasp in team.grasps:
            tools[grasp] = team.robots[grasp.robot].tool_pose(q[team.slices[grasp.robot]], grasp.arm)
        X_WO = tools[guide] * pin.SE3(guide.rotation, guide.tool_position).inverse()
        for grasp, tool in tools.items():
            miss = tool.actInv(X_WO * pin.SE3(grasp.rotation, grasp.tool_position))
            held_miss = held_rows(grasp.spec, np.eye(3)) @ np.r_[miss.translation, pin.log3(miss.rotation)]
            if not grasp.is_cable and np.linalg.norm(held_miss) > 10 * NOTICEABLE:
                return [
                    f"the joint reference leaves the team's free directions by t = {t:.3f} s: it would pull "
                    f"{grasp.name} off its grasp; the object follows the motion of {guide.name}"
                ]
    return []


def loose_object(model: Model, end: float) -> list[str]:
    """At the start, and after each change of hands: do the grasps that hold leave the object a motion of its own?"""
    if model.touch.supports:
        return []
    team = model.team
    for t in sorted({0.0, *model.handling.times}):
        held = [grasp for grasp, holds in zip(team.grasps, model.handling.holding(t)) if holds]
        if t > end or any(grasp.rows == 6 for grasp in held):
            continue
        if not held:
            warning = f"from t = {t:.3f} s no robot holds the object, and it falls"
            if model.handling.reaches or team.obstacles:
                warning += "; with plant.contact = true it can rest on the floor or an obstacle"
            return [warning]
        lines = [grasp.position - held[0].position for grasp in held] + [grasp.axis for grasp in held]
        spread = np.linalg.matrix_rank(lines, tol=1e-5)
        if spread < 2:
            names = ", ".join(grasp.name for grasp in held)
            what = "the turn about their line" if spread else "every turn"
            kinds = " and ".join(dict.fromkeys(grasp.spec.type for grasp in held))
            return [f"from t = {t:.3f} s the {kinds} grasps of {names} leave {what} uncontrolled"]
    return []
