"""Putting a robot together: a file's own x, y and yaw joints become its base, and an arm is fixed on a base's file.

Leading slides are a gantry, and stay joints of the arm, if two of these hold: the links between them weigh over 5 % of
the robot; one travels under 4 m; the scenario gives `base.mass`.

A planar or floating joint has one <limit>. Its velocity and effort bound magnitudes in the plane, and its range and
friction hold along each of x and y.
"""

import dataclasses
import math
import re
from dataclasses import dataclass, replace

import numpy as np

from coop.errors import InputError, choices
from coop.geometry.shapes import placement
from coop.robot.bases.chassis import Chassis
from coop.robot.description import Description, Joint
from coop.scenario.robots import BaseSpec

LIGHT = 0.05  # of a robot's mass: the links between a base's own joints weigh less
ASKEW = 1e-3  # rad: axes that differ by less are the same
ROOMY = 4.0  # m: a base's own slides travel further
_MOUNTS = ("arm_mount", "default_mount", "mid_mount", "top_plate(_link)?", "top(_link)?")  # the likeliest first


@dataclass(frozen=True, eq=False)
class Mounted:
    """One tree of links, in which a base's own joints are locked."""

    description: Description
    body: str | None = None  # the link that those joints moved, or the root of a base's own file
    base_joints: tuple[Joint, ...] = ()  # its x, y and yaw, each in terms of the base's coordinate
    centre: np.ndarray = dataclasses.field(default_factory=lambda: np.zeros(2))  # of its yaw, in the root's frame
    notes: tuple[str, ...] = ()
    speed_limit: float = math.inf  # on the magnitude in the plane, which one planar or floating joint gives
    force_limit: float = math.inf


def mount(arm: Description, base_file: Description | None, spec: BaseSpec) -> Mounted:
    """The whole robot, from the descriptions of the scenario's `model` and `base.model`."""
    if base_file is not None:
        return mount_arm(arm, base_file, spec)
    if spec.model is not None:
        raise InputError("base.model: a base from a file of its own can be used only in a scenario")
    if spec.type == "fixed":
        return Mounted(arm)
    return with_own_base(arm, spec)


def _trunk(description: Description) -> list[Joint]:
    """The first joints that are not fixed, as far as each bears all the others."""
    loose = [joint for joint in description.joints if joint.is_loose]
    trunk: list[Joint] = []
    for joint in loose[:3]:
        if not all(joint in description.chain(other.child) for other in loose if other not in trunk):
            break
        trunk.append(joint)
    return trunk


def _along(joint: Joint, sign: float, origin: float) -> Joint:
    """The same joint, for the coordinate origin + sign · q."""
    lower, upper = sorted(origin + sign * limit for limit in (joint.lower, joint.upper))
    torques = None
    if joint.torque_range:
        least, most = sorted(sign * end for end in joint.torque_range)
        torques = (least, most)
    drive = replace(joint.drive, spring_reference=origin + sign * joint.drive.spring_reference)
    return replace(joint, lower=lower, upper=upper, torque_range=torques, drive=drive)


def _locked(description: Description, joints: list[Joint]) -> Description:
    changed = [replace(joint, locked_at=0.0) if joint in joints else joint for joint in description.joints]
    return replace(description, joints=changed)


def _on_one_joint(description: Description, joint: Joint) -> Mounted:
    """The base of a planar or floating joint. Its one set of limits and friction is taken to be in metres and newtons.

    So they hold for travel, and not for yaw.
    """
    locked = _locked(description, [joint])
    R_RJ = Chassis(locked, ()).poses[joint.child][:3, :3]
    notes = []
    if joint.kind == "planar" and np.abs((R_RJ @ joint.axis)[:2]).max() > ASKEW:
        notes.append(f"the plane of its joint {joint.name} is not level, but a base moves on the floor")
    slide = Joint(joint.name, "prismatic", joint.parent, joint.child, np.eye(4), drive=joint.drive)
    ranged = replace(slide, lower=joint.lower, upper=joint.upper)
    signs = R_RJ[:2, :2].sum(axis=1)  # of the joint's own axis that lies along x, and along y
    if np.allclose(np.abs(R_RJ[:2, :2]).max(axis=1), 1, rtol=0, atol=ASKEW**2):
        slides = [_along(ranged, math.copysign(1, sign), 0.0) for sign in signs]
    else:
        slides = [slide, replace(slide)]
        if joint.upper - joint.lower < math.inf:
            notes.append(f"left out: the range of {joint.name}, whose axes are not along x and y")
    yaw = Joint(joint.name, "continuous", joint.parent, joint.child, np.eye(4))
    return Mounted(
        locked,
        joint.child,
        (*slides, yaw),
        notes=tuple(notes),
        speed_limit=joint.speed_limit,
        force_limit=joint.torque_limit,
    )


def with_own_base(description: Description, spec: BaseSpec) -> Mounted:
    """A planar or floating joint at the root is the base. So are slides along x and y and then a turn about z."""
    trunk = _trunk(description)
    if trunk and trunk[0].kind in ("planar", "floating"):
        return _on_one_joint(description, trunk[0])
    are_two_slides_first = [joint.kind == "prismatic" for joint in trunk] == [True, True, False]
    if not are_two_slides_first or not trunk[2].moves or any(joint.mimic for joint in trunk):
        return Mounted(description)

    poses = Chassis(description, ()).poses
    axes = np.array([poses[joint.child][:3, :3] @ joint.axis for joint in trunk])
    order = [0, 1, 2] if abs(axes[0, 0]) > 0.5 else [1, 0, 2]  # of the joints for x, y and yaw
    if not np.allclose(np.abs(axes[order]), np.eye(3), atol=ASKEW) or _is_gantry(description, trunk, spec):
        return Mounted(description)

    locked = _locked(description, trunk)
    body = trunk[2].child
    centre = Chassis(locked, ()).poses[body][:2, 3]
    joints = []
    for coordinate, (number, origin) in enumerate(zip(order, (*centre, 0.0))):
        sign = math.copysign(1, axes[number, coordinate])
        joints.append(_along(trunk[number], sign, origin))
    return Mounted(locked, body, tuple(joints), centre)


def _is_gantry(description: Description, trunk: list[Joint], spec: BaseSpec) -> bool:
    """Whether two of these hold: its links are heavy, its travel is short, and it has a `base.mass` to stand on."""
    mass = sum(description.links[joint.parent].mass for joint in description.chain(trunk[2].child))
    is_heavy = mass > LIGHT * sum(link.mass for link in description.links.values())
    is_short = any(joint.upper - joint.lower < ROOMY for joint in trunk[:2])
    return sum([is_heavy, is_short, spec.mass > 0]) >= 2


def _bearing(base: Mounted, spec: BaseSpec) -> tuple[str, np.ndarray, tuple[str, ...]]:
    """The link that bears the arm, the arm's place on it, and what was assumed."""
    links = base.description.links
    body = base.body or base.description.root
    X = placement(spec.mount, spec.mount_rpy)
    if spec.link is not None:
        if spec.link not in links:
            raise InputError(f"base.link = {spec.link!r}: base.model has no such link; {choices(spec.link, links)}")
        return spec.link, X, ()
    if spec.has_mount:
        return body, X, (f"base.mount is taken from the link {body!r}, since there is no base.link",)

    advice = "base.link and base.mount say otherwise"
    mounts = [name for pattern in _MOUNTS for name in links if re.fullmatch(pattern, name)]
    if mounts:
        return mounts[0], X, (f"the arm is assumed to stand on the link {mounts[0]!r}; {advice}",)
    chassis = Chassis(base.description, ())
    X_RB = chassis.poses[body]
    x, y, z = X_RB[:3, 3]
    top = chassis.points(chassis.body)[:, 2].max(initial=z)
    note = f"the arm is assumed to stand on top of the base, {top - z:.3g} m above {body!r}; {advice}"
    return body, np.linalg.inv(X_RB) @ placement((x, y, top)) @ X, (note,)


def _renamed(own: set[str], others: set[str]) -> dict[str, str]:
    """For each of the base's `own` names, one that is not among the `others`."""
    return {name: _apart(name, own | others) if name in others else name for name in own}


def _apart(name: str, taken: set[str]) -> str:
    while name in taken:
        name = f"base/{name}"
    return name


def mount_arm(arm: Description, base_file: Description, spec: BaseSpec) -> Mounted:
    """A link or joint of the base whose name the arm has too is called `base/NAME`."""
    base = with_own_base(base_file, spec)
    link, X, notes = _bearing(base, spec)
    own = base.description
    arm_joints = {joint.name for joint in arm.joints}
    base_joints = {joint.name for joint in own.joints}
    links = _renamed(set(own.links), set(arm.links))
    names = _renamed(base_joints, arm_joints)
    joints = []
    for joint in own.joints:
        joint = replace(joint, name=names[joint.name], parent=links[joint.parent], child=links[joint.child])
        if joint.mimic:
            joint = replace(joint, mimic=replace(joint.mimic, leader=names[joint.mimic.leader]))
        joints.append(joint)
    joints.append(Joint(_apart("mount", arm_joints | base_joints), "fixed", links[link], arm.root, X))
    exclusions = [replace(pair, first=links[pair.first], second=links[pair.second]) for pair in own.exclusions]
    whole = replace(
        arm,
        links={links[name]: replace(part, name=links[name]) for name, part in own.links.items()} | arm.links,
        joints=joints + arm.joints,
        exclusions=(*exclusions, *arm.exclusions),
        warnings=(*arm.warnings, *(f"base.model: {warning}" for warning in own.warnings)),
    )
    return replace(base, description=whole, body=links[base.body or own.root], notes=(*base.notes, *notes))
