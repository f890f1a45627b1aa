"""A scenario's reference, and the kernel's record of it."""

from pathlib import Path
from typing import Any

import numpy as np
import pinocchio as pin

from coop.errors import InputError, located
from coop.formats.logs.poses import PoseTable, read_pose_table
from coop.geometry.shapes import placement
from coop.kernel.control import reference as kernel
from coop.kernel.jit.memory import constant
from coop.kernel.jit.record import assign
from coop.kernel.jit.routine import Routine, invoke
from coop.kernel.math import formula, polynomial
from coop.model.assembly.assemble import takes_hold_later
from coop.model.links import robot_record
from coop.model.motion.discontinuities import breaks
from coop.model.motion.formulas import formulas_record, sample
from coop.model.parts import ArmGrasp
from coop.model.team import Team
from coop.reference.paths import ReferenceMotion, Spline, by_coordinate, joint_path, table_path, waypoint_path
from coop.reference.planned_motion import PlannedMotion

SAME_START = 1e-3  # m or rad


def pose_table(team: Team) -> PoseTable | None:
    """What `reference.file` holds, if there is one."""
    file = team.scenario.reference.file
    topic = team.scenario.reference.topic
    if not file:
        return None
    with located("reference.file"):
        return team.resources.get(file, lambda: read_pose_table(Path(file), topic), topic)


def _formulas(team: Team) -> dict[int, str]:
    """By channel. Each must be finite throughout the run, with its first two derivatives."""
    spec = team.scenario.reference
    given: dict[int, Any] = {}
    if spec.type == "formula":
        given.update(enumerate(spec.position or ()))
        given.update(enumerate(spec.rpy or (), 3))
    given |= by_coordinate(team.joint_names, spec.formulas or {}, "reference.formulas")
    formulas = {channel: str(entry) for channel, entry in given.items() if entry}
    formula_breaks(formulas, team.scenario.duration)
    return formulas


def formula_breaks(formulas: dict[int, str], duration: float) -> list[float]:
    with located("reference"):
        return sorted({t for text in formulas.values() for t in breaks(text, 0.0, duration, 2)})


def planned_motion(team: Team) -> PlannedMotion:
    """The one that the team's reference names. Refused unless it was planned for these joints, from this start."""
    motion = team.motion
    assert motion is not None
    with located("reference.motion"):
        if motion.joint_names != team.joint_names or (motion.pose is None) != (team.body is None):
            raise InputError("it was planned for other robots, joints or another object; run coop plan again")
        gaps = np.abs(motion.holding_joints - team.start.q)
        if motion.held is not None:
            gaps = np.maximum(gaps, np.abs(motion.joints[0, 0] - _parked_joints(team)))
        misses = list(zip(gaps, np.where(team.sliding, "m", "rad"), team.joint_names))
        if motion.pose is not None:
            turn = pin.log3(pin.Quaternion(motion.pose[0, 0, 3:].copy()).matrix().T @ team.start.rotation)
            misses.append((np.linalg.norm(motion.pose[0, 0, :3] - team.start.position), "m", "the object"))
            misses.append((np.linalg.norm(turn), "rad", "the object"))
        miss, unit, name = max(misses, key=lambda entry: entry[0])
        if not miss <= SAME_START:
            raise InputError(f"{name} starts {miss:.3g} {unit} from where the plan does; run coop plan again")
    return motion


def _parked_joints(team: Team) -> np.ndarray:
    """The team's start, but as written for each robot that takes hold later."""
    starts = []
    for robot, span in zip(team.robots, team.slices):
        starts.append(robot.start if takes_hold_later(robot) else team.start.q[span])
    return np.concatenate(starts)


def read_reference(team: Team) -> ReferenceMotion:
    spec = team.scenario.reference
    table = pose_table(team)
    if spec.motion:
        return planned_motion(team).reference()
    joints = joint_path(team.joint_names, team.start.q, spec.polynomials or {}, spec.until)
    if team.body is None or spec.type == "joints":
        ends = [spec.until] if spec.until else []
        return ReferenceMotion(spec.type, joints, None, ends, _formulas(team))
    if spec.type == "formula":
        return ReferenceMotion(spec.type, joints, waypoint_path(None, None, None), [], _formulas(team))
    if table is None:
        return ReferenceMotion(spec.type, joints, waypoint_path(spec.times, spec.positions, spec.rpy), spec.times or [])
    X_WC = pin.SE3(team.start.rotation, team.start.position).homogeneous
    path = table_path(table, X_WC, team.body.centre, spec.relative, spec.smoothing)
    return ReferenceMotion(spec.type, joints, path, path.breaks[-2:].tolist())


def nominal_joints(reference: ReferenceMotion, times: np.ndarray) -> np.ndarray:
    """times × n. Under a reference for the object alone, they are the start pose throughout."""
    path = reference.joints
    pieces = (np.searchsorted(path.breaks, times, "right") - 1).clip(0, len(path.coefficients) - 1)
    elapsed = times.clip(max=path.breaks[-1]) - path.breaks[pieces]
    q = path.coefficients[pieces, :, 0]
    for k in range(1, path.coefficients.shape[2]):  # Horner's rule
        q = q * elapsed[:, None] + path.coefficients[pieces, :, k]
    if reference.formulas and reference.path is None:
        record = formulas_record(list(reference.formulas.values()))
        q[:, list(reference.formulas)] += sample(record, times)[0]
    return q


def guiding_grasp(team: Team) -> ArmGrasp:
    """Under a `joints` reference, the first tool that holds says where the object should be."""
    return next((grasp for grasp in team.grasps if grasp.rows), team.grasps[0])


def polynomial_record(path: Spline) -> polynomial.PiecewisePolynomial:
    _, channels, powers = path.coefficients.shape
    value, rate, acceleration = np.zeros((3, channels))
    value[:] = path.coefficients[0, :, -1]
    return polynomial.PiecewisePolynomial(
        breaks=constant(path.breaks),
        coefficients=constant(np.ascontiguousarray(path.coefficients.reshape(-1, powers))),
        moving=constant(np.flatnonzero(path.coefficients[:, :, :-1].any(axis=(0, 2)))),
        value=value,
        rate=rate,
        acceleration=acceleration,
    )


def follower(reference: ReferenceMotion) -> Routine:
    """The kernel's routine that evaluates it."""
    if reference.path is None:
        return kernel.follow_joints
    if reference.type == "plan":
        return kernel.follow_plan
    return kernel.follow_path


def reference_record(team: Team, reference: ReferenceMotion) -> kernel.Reference:
    """With no offset, and not yet at any time."""
    record = kernel.Reference(
        look_up=kernel.look_up,
        follow=follower(reference),
        t=np.nan,
        joints=polynomial_record(reference.joints),
        has_object=bool(team.bodies),
        has_path=reference.path is not None,
        start_position=team.start.position,
        start_rotation=team.start.rotation,
        planned=reference.type == "plan",
        turn=np.eye(3),
        nominal=kernel.Motion(position=team.start.position, rotation=team.start.rotation),
        desired=kernel.Motion(),
    )
    if reference.path is not None:
        record.path = polynomial_record(reference.path)
    elif team.bodies:
        _add_guide(record, team)
    record.formulas = formulas_record(list(reference.formulas.values()))
    if reference.formulas:
        record.evaluate_formulas = formula.evaluate
        record.channels = constant(np.array(list(reference.formulas)))
        driven = record.joints if reference.path is None else record.path
        driven.moving = constant(np.union1d(driven.moving, record.channels))
    return record


def _add_guide(record: kernel.Reference, team: Team) -> None:
    """A robot at the nominal joints, whose tool gives the object's desired motion."""
    grasp = guiding_grasp(team)
    span = team.slices[grasp.robot]
    state = [record.joints.value[span], record.joints.rate[span], record.joints.acceleration[span]]
    record.guide = robot_record(team.robots[grasp.robot], None, state)
    record.tool = record.guide.tools[grasp.arm]
    assign(record, object_offset=-grasp.rotation.T @ grasp.tool_position, object_orientation=grasp.rotation.T)


def seek(record: kernel.Reference, t: float) -> kernel.Reference:
    """Evaluate the record at time t, in place, and return it."""
    record.t = t
    invoke(record.look_up, record)
    kernel.follow_reference(record)
    return record


def reference_at_start(team: Team, reference: ReferenceMotion) -> kernel.Reference:
    """With its offset."""
    spec = team.scenario.reference
    record = reference_record(team, reference)
    assign(record, shift=spec.offset, turn=placement(rpy=spec.offset_rpy)[:3, :3])
    return seek(record, 0.0)
