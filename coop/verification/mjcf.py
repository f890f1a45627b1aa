"""A team as MJCF, for MuJoCo.

A grasp is a weld, a ball joint, two of those for a hinge, or a tendon with no damper for a cable. A pad is a small ball
at each of its corners. Joints get their ranges under `plant.joint_stops`. Shapes with no contact are only drawn.
"""

import xml.etree.ElementTree as ET
from collections import defaultdict
from typing import NamedTuple

import numpy as np
import pinocchio as pin

from coop.geometry.shapes import Shape, placement
from coop.kernel.constants import GRAVITY
from coop.model.contact.touch import Touch, read_touch
from coop.model.parts import ArmGrasp, RigidBody, State
from coop.model.team import Team
from coop.robot.inertias import pinocchio_inertia
from coop.robot.robot import RobotModel
from coop.verification.mjcf_geoms import add_geom, add_surroundings, pose, quaternion, text

HARD = "0.9999 0.9999 0.001"  # the stiffest `solimp` that MuJoCo takes
NO_LIMIT = 1e6  # m or rad: the open end of a range


class _Sections(NamedTuple):
    """The elements that a robot adds to, each under its tag."""

    worldbody: ET.Element
    equality: ET.Element
    tendon: ET.Element
    actuator: ET.Element


class _GearedJoint(NamedTuple):
    """A joint of the MJCF. Its position is gear · coordinate + shift."""

    name: str
    gear: float
    shift: float


def _add_inertial(body: ET.Element, mass: float, com: np.ndarray, inertia: np.ndarray) -> None:
    """By principal axes, since MuJoCo's own diagonalisation is less exact."""
    moments, axes = np.linalg.eigh(inertia)
    axes[:, 2] *= np.linalg.det(axes)
    ET.SubElement(body, "inertial", pose(com, axes), mass=text(mass), diaginertia=text(np.maximum(moments, 0)))


def _add_mass(body: ET.Element, robot: RobotModel, joint: int) -> None:
    """The mass on a joint of the model. Links that differ in their gravity compensation become bodies of their own."""
    if not robot.compensation.masses[joint]:
        whole = robot.model.inertias[joint]
        _add_inertial(body, whole.mass, whole.lever, whole.inertia)
        return
    by_share: dict[float, pin.Inertia] = defaultdict(pin.Inertia.Zero)
    for name, link in robot.links.items():
        carrier, X = robot.frames[name]
        if carrier == joint and (link.straight.mass or link.inertia.any()):
            by_share[link.gravity_compensation] += pinocchio_inertia(link.straight).se3Action(pin.SE3(X))
    for k, (share, part) in enumerate(by_share.items()):
        own = ET.SubElement(body, "body") if k else body
        own.set("gravcomp", text(share))
        _add_inertial(own, part.mass, part.lever, part.inertia)


def _add_shapes(body: ET.Element, robot: RobotModel, joint: int) -> None:
    if robot.base_size and robot.base_frame[0] == joint:
        box = Shape("box", tuple(robot.base_size), placement((0, 0, robot.base_size[2] / 2)))
        add_geom(body, box, robot.base_frame[1])
    for name, (parent, X) in robot.frames.items():
        if parent == joint:
            for shape in robot.links[name].visuals:
                add_geom(body, shape, X)


def _split_armature(robot: RobotModel) -> tuple[np.ndarray, list[tuple[dict[int, float], float]]]:
    """Each joint's own armature, and the coefficients and armature of a tendon for each mode of the coupled joints.

    A mode's armature may be negative, which MuJoCo cannot have.
    """
    A = robot.armature
    coupled = np.flatnonzero((A - np.diag(np.diag(A))).any(axis=1))
    own = np.diag(A).copy()
    own[coupled] = 0
    inertias, modes = np.linalg.eigh(A[np.ix_(coupled, coupled)])
    terms = [{int(i): float(c) for i, c in zip(coupled, mode) if c} for mode in modes.T]
    return own, [(mode, inertia) for mode, inertia in zip(terms, inertias) if abs(inertia) > 1e-12 * inertias[-1]]


def _describe_joint(
    element: ET.Element, robot: RobotModel, coordinate: int, joint: _GearedJoint, armature: float, stops: bool
) -> None:
    """A coordinate's armature, damping, range and spring, as they are at the joint that stands for it."""
    _, gear, shift = joint
    stiffness, preload = (values[coordinate] for values in robot.springs)
    ends = np.array([robot.lower[coordinate], robot.upper[coordinate]])
    element.set("armature", text(armature / gear**2))
    if robot.damping[coordinate]:
        element.set("damping", text(robot.damping[coordinate] / gear**2))
    if stops and np.isfinite(ends).any():
        element.set("range", text(np.sort(gear * ends.clip(-NO_LIMIT, NO_LIMIT) + shift)))
    if stiffness:
        element.set("stiffness", text(stiffness / gear**2))
        element.set("springref", text(gear * preload / stiffness + shift))


def _add_mimic(equality: ET.Element, joint: _GearedJoint, leader: _GearedJoint | None) -> None:
    """Tie a joint to its leader, or with none, hold it still."""
    if leader is None:
        ET.SubElement(equality, "joint", joint1=joint.name, polycoef=text([joint.shift, joint.gear, 0, 0, 0]))
        return
    offset = joint.shift - leader.shift * joint.gear / leader.gear
    line = text([offset, joint.gear / leader.gear, 0, 0, 0])
    ET.SubElement(equality, "joint", joint2=leader.name, joint1=joint.name, polycoef=line)


def _add_robot(sections: _Sections, robot: RobotModel, stops: bool) -> None:
    model = robot.model
    armature, couplings = _split_armature(robot)
    bodies = [sections.worldbody]  # of each of Pinocchio's joints
    leaders: dict[int, _GearedJoint] = {}  # the joint that stands for each coordinate
    _add_shapes(sections.worldbody, robot, 0)
    for j, (axis, coordinate) in enumerate(zip(robot.axes, robot.coordinate_of)):
        name = f"{robot.name}/{model.names[j + 1]}"
        X = model.jointPlacements[j + 1]
        body = bodies[model.parents[j + 1]]
        if not (robot.mobile and j in (1, 2)):  # the base's three joints share one body
            body = ET.SubElement(body, "body", pose(X.translation, X.rotation), name=name)
        bodies.append(body)
        kind = "slide" if robot.prismatic[j] else "hinge"
        element = ET.SubElement(body, "joint", name=name, type=kind, axis=text(axis))
        if not (robot.mobile and j < 2):
            _add_mass(body, robot, j + 1)
            _add_shapes(body, robot, j + 1)
        joint = _GearedJoint(name, robot.gearing[j, coordinate], robot.shift[j])
        if coordinate in leaders or not joint.gear:
            _add_mimic(sections.equality, joint, leaders.get(coordinate))
        else:
            leaders[coordinate] = joint
            _describe_joint(element, robot, coordinate, joint, armature[coordinate], stops)

    for coordinate, joint in sorted(leaders.items()):
        name = f"{robot.name}/{robot.names[coordinate]}"
        ET.SubElement(sections.actuator, "motor", name=name, joint=joint.name, gear=text(1 / joint.gear))
    for coefficients, inertia in couplings:
        tendon = ET.SubElement(sections.tendon, "fixed", armature=text(max(inertia, 0)))
        for coordinate, coefficient in coefficients.items():
            joint = leaders[coordinate]
            ET.SubElement(tendon, "joint", joint=joint.name, coef=text(coefficient / joint.gear))
    for arm, frame in zip(robot.arms, robot.tool_frames):
        X = model.frames[frame].placement
        body = bodies[model.frames[frame].parentJoint]
        ET.SubElement(body, "site", pose(X.translation, X.rotation), name=f"{arm.name}/tool")


def _add_object(sections: _Sections, team: Team, cargo: RigidBody, start: State) -> None:
    """With an equality for each grasp but the pads, which have none, the hinges, which have two, and the cables."""
    body = ET.SubElement(sections.worldbody, "body", pose(start.position, start.rotation), name="object")
    ET.SubElement(body, "freejoint", name="object")
    _add_inertial(body, cargo.mass, np.zeros(3), cargo.inertia)
    for grasp in team.grasps:
        if not grasp.rows or grasp.spec.type == "friction":
            continue
        site = f"{grasp.name}/grasp"
        ET.SubElement(body, "site", pose(grasp.position, grasp.rotation), name=site)
        sites = [(site, f"{grasp.name}/tool")]
        if grasp.is_cable:
            _add_cable(sections.tendon, grasp, sites[0])
            continue
        if grasp.spec.type == "hinge":
            sites = _add_pins(sections.worldbody, body, grasp)
        kind = "weld" if grasp.rows == 6 else "connect"
        for name, (on_object, on_tool) in zip(equality_names(grasp), sites):
            equality = ET.SubElement(sections.equality, kind, site1=on_object, site2=on_tool, name=name)
            if grasp.spec.time:
                equality.set("active", "false")


def equality_names(grasp: ArmGrasp) -> list[str]:
    if grasp.spec.type == "hinge":
        return [f"{grasp.name}/pin_{k}" for k in range(len(grasp.pins()))]
    return [grasp.name]


def _add_pins(worldbody: ET.Element, cargo: ET.Element, grasp: ArmGrasp) -> list[tuple[str, str]]:
    """Sites on a hinge's axis, in pairs: on the object, and on the tool."""
    hand, tool = next(
        (body, site)
        for body in worldbody.iter("body")
        for site in body.findall("site")
        if site.get("name") == f"{grasp.name}/tool"
    )
    frame = ET.SubElement(hand, "frame", {key: value for key, value in tool.attrib.items() if key != "name"})
    pairs = []
    for name, position in zip(equality_names(grasp), grasp.pins()):
        ET.SubElement(cargo, "site", pos=text(grasp.position + grasp.rotation @ position), name=f"{name}/grasp")
        ET.SubElement(frame, "site", pos=text(position), name=f"{name}/tool")
        pairs.append((f"{name}/grasp", f"{name}/tool"))
    return pairs


def _add_cable(tendons: ET.Element, grasp: ArmGrasp, ends: tuple[str, str]) -> None:
    """A spring that is idle up to its length. MuJoCo's damper would act on a slack one too, and is left out."""
    spring = {"stiffness": text(grasp.stiffness[0]), "springlength": text([0, grasp.length])}
    tendon = ET.SubElement(tendons, "spatial", spring, name=grasp.name)
    for site in ends:
        ET.SubElement(tendon, "site", site=site)


def _add_settings(root: ET.Element, touch: Touch, step: float) -> None:
    ET.SubElement(root, "compiler", angle="radian", boundmass="1e-9", boundinertia="1e-12", balanceinertia="true")
    option = ET.SubElement(root, "option", timestep=text(step), gravity=f"0 0 {-GRAVITY}")
    if touch.sliding or touch.supports:  # what MuJoCo's manual advises against creep
        option.attrib |= {"cone": "elliptic", "impratio": "10", "noslip_iterations": "10"}
    else:
        ET.SubElement(option, "flag", contact="disable")
    default = ET.SubElement(root, "default")
    stiffest = text([2 * step, 1])
    ET.SubElement(default, "equality", solref=stiffest, solimp=HARD)
    if touch.stops:
        ET.SubElement(default, "joint", solreflimit=stiffest, solimplimit=HARD)


def mujoco_state(team: Team, state: State) -> tuple[np.ndarray, np.ndarray]:
    """qpos and qvel."""
    qpos = [robot.configuration(state.q[span]) for robot, span in zip(team.robots, team.slices)]
    qvel = [robot.gearing @ state.v[span] for robot, span in zip(team.robots, team.slices)]
    if team.body is not None:
        qpos += [state.position, quaternion(state.rotation)]
        qvel += [state.twist[:3], state.rotation.T @ state.twist[3:]]
    return np.concatenate(qpos), np.concatenate(qvel)


def left_to_the_controller(team: Team) -> list[str]:
    """What an export lacks, but `verify` runs on coop's side of the loop."""
    names = ", ".join(str(robot.name) for robot in team.scenario.robots if robot.has_drives)
    if not names:
        return []
    return [f"actuators' servos, lag and elastic joints are left out, as is odometry: each motor is ideal ({names})"]


def omissions(team: Team) -> list[str]:
    """What MJCF cannot say of this team."""
    named: dict[str, list[str]] = {}
    for robot, flexure in zip(team.robots, team.flexures):
        is_compliant = any(arm.grasp.type == "compliant" for arm in robot.arms)
        has_cable = any(arm.grasp.type == "cable" for arm in robot.arms)
        _, couplings = _split_armature(robot)
        reasons = {
            "MuJoCo has no no-skid constraint, so a differential base is free to slide": robot.wheeled,
            "MuJoCo's soft welds have no stiffness in N/m, so a compliant grasp is a weld": is_compliant,
            "a cable is a tendon with no damper, which is never released": has_cable,
            "MuJoCo cannot couple a rotor with a joint that has none": any(inertia < 0 for _, inertia in couplings),
            "MuJoCo's gravity compensation acts on every joint under a link": robot.compensation.is_partial,
            "a flexible link is written as a rigid one": flexure.size,
        }
        for reason, applies in reasons.items():
            names = named.setdefault(reason, [])
            if applies:
                names.append(robot.name)
    named["an obstacle that moves stays where it starts"] = [each.name for each in team.obstacles if each.motion]
    named["plant.effects are left out"] = [
        effect.type.rpartition(":")[2] for effect in team.scenario.plant.effects or ()
    ]
    return [f"{reason} ({', '.join(names)})" for reason, names in named.items() if names]


def to_mjcf(team: Team, start: State, step: float = 1e-3) -> str:
    """The robots, the object, the stiffest welds that the step allows, a motor for each coordinate, and a keyframe."""
    root = ET.Element("mujoco", model=team.scenario.title or "coop")
    touch = read_touch(team)
    _add_settings(root, touch, step)
    sections = _Sections(*(ET.SubElement(root, tag) for tag in _Sections._fields))
    for robot in team.robots:
        _add_robot(sections, robot, bool(touch.stops))
    if team.body is not None:
        _add_object(sections, team, team.body, start)
    add_surroundings(root, sections.worldbody, team, touch, step)
    qpos, qvel = mujoco_state(team, start)
    ET.SubElement(ET.SubElement(root, "keyframe"), "key", name="start", qpos=text(qpos), qvel=text(qvel))
    ET.indent(root)
    return ET.tostring(root, encoding="unicode") + "\n"
