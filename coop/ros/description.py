"""The simulated robots and the object as URDF, and the transforms between their links."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from xml.etree.ElementTree import Element, SubElement, tostring

import numpy as np
import pinocchio as pin

from coop.geometry.shapes import Shape, placement, z_along
from coop.model.team import Team
from coop.model.world.shapes import object_shape
from coop.robot.description import Joint, RobotLink
from coop.robot.robot import RobotModel
from coop.ros.names import OBJECT, RobotNames

UNLIMITED = 1e9  # URDF requires a limit where a file may have none
ROD_DIAMETER = 0.06  # m: of the rods that show a robot whose file has no shapes
GREY = (0.7, 0.72, 0.75, 1.0)


def simulated_joints(names: RobotNames) -> list[Joint]:
    """From the `base_link` on, parents first. A joint that the simulation locks is fixed where it is held."""
    robot = names.model
    root = robot.description.root
    joints = [Joint(f"{names.base_link}_to_{root}", "fixed", names.base_link, root, robot.base.X_BR)]
    for joint in robot.description.joints:
        parent, X_JP = robot.frames[joint.parent]
        child, X_JC = robot.frames[joint.child]
        if child == parent:
            joint = replace(joint, kind="fixed", placement=np.linalg.inv(X_JP) @ X_JC, mimic=None)
        joints.append(joint)
    return joints


def joint_transform(robot: RobotModel, joint: Joint, q: np.ndarray) -> np.ndarray:
    """4 × 4: the child link in the parent, for one of the `simulated_joints` that moves, at the robot's q."""
    driver, gear, shift = robot.description.driver(joint)
    return joint.placement_at(gear * q[robot.arm.start + robot.joints.index(driver)] + shift)


def robot_urdf(names: RobotNames) -> str:
    """Links and joints have the names of the robot's file. Beams are straight, and rotors are left out."""
    robot = names.model
    joints = simulated_joints(names)
    base = replace(robot.base_link, name=names.base_link)
    if robot.base_size:
        box = Shape("box", tuple(robot.base_size), placement((0, 0, robot.base_size[2] / 2)))
        base = replace(base, visuals=(box,))

    root = Element("robot", name=names.name)
    _add_link(root, base)
    has_shapes = any(link.visuals or link.collisions for link in robot.links.values())
    for link in robot.links.values():
        visuals = link.visuals or link.collisions
        if not has_shapes:
            visuals = _rods(joint.placement[:3, 3] for joint in joints if joint.parent == link.name)
        _add_link(root, replace(link.straight, visuals=visuals))
    for joint in joints:
        _add_joint(root, robot, joint)
    return tostring(root, encoding="unicode")


def object_urdf(team: Team) -> str:
    assert team.scenario.object is not None and team.body is not None
    shape = object_shape(team.scenario.object)
    shapes = (shape,) if shape else ()
    root = Element("robot", name=OBJECT)
    _add_link(root, RobotLink(OBJECT, team.body.mass, team.body.centre, team.body.inertia, shapes, shapes))
    return tostring(root, encoding="unicode")


def _rods(ends: Iterable[np.ndarray]) -> tuple[Shape, ...]:
    rods = []
    for end in ends:
        if length := float(np.linalg.norm(end)):
            X = placement(end / 2)
            X[:3, :3] = z_along(end / length)
            rods.append(Shape("cylinder", (ROD_DIAMETER, ROD_DIAMETER, length), X))
    return tuple(rods)


def _text(*numbers: float) -> str:
    return " ".join(repr(float(number)) for number in numbers)


def _add_origin(parent: Element, X: np.ndarray) -> None:
    SubElement(parent, "origin", xyz=_text(*X[:3, 3]), rpy=_text(*pin.rpy.matrixToRpy(X[:3, :3].copy())))


def _add_link(root: Element, link: RobotLink) -> None:
    element = SubElement(root, "link", name=link.name)
    if link.mass or link.inertia.any():
        inertial = SubElement(element, "inertial")
        _add_origin(inertial, placement(link.com))
        SubElement(inertial, "mass", value=_text(link.mass))
        moments = {f"i{'xyz'[i]}{'xyz'[j]}": _text(link.inertia[i, j]) for i, j in zip(*np.triu_indices(3))}
        SubElement(inertial, "inertia", moments)
    for tag, shapes in (("visual", link.visuals), ("collision", link.collisions)):
        for shape in shapes:
            if shape.kind != "mesh" or shape.mesh:
                _add_shape(SubElement(element, tag), shape)


def _add_shape(element: Element, shape: Shape) -> None:
    """URDF has no capsule, so that becomes the cylinder round it."""
    _add_origin(element, shape.placement)
    geometry = SubElement(element, "geometry")
    radius = _text(shape.size[0] / 2)
    if shape.mesh:
        SubElement(geometry, "mesh", filename=Path(shape.mesh).absolute().as_uri(), scale=_text(*shape.size))
    elif shape.kind == "box":
        SubElement(geometry, "box", size=_text(*shape.size))
    elif shape.kind == "sphere":
        SubElement(geometry, "sphere", radius=radius)
    else:
        caps = shape.size[0] if shape.kind == "capsule" else 0.0
        SubElement(geometry, "cylinder", radius=radius, length=_text(shape.size[2] + caps))
    if element.tag == "visual":
        colour = _text(*(shape.colour or GREY))
        SubElement(SubElement(element, "material", name=colour), "color", rgba=colour)


def _add_joint(root: Element, robot: RobotModel, joint: Joint) -> None:
    element = SubElement(root, "joint", name=joint.name, type=joint.kind)
    SubElement(element, "parent", link=joint.parent)
    SubElement(element, "child", link=joint.child)
    _add_origin(element, joint.placement)
    if joint.kind == "fixed":
        return
    SubElement(element, "axis", xyz=_text(*joint.axis))
    driver, gear, shift = robot.description.driver(joint)
    effort = joint.torque_limit
    if driver is joint:
        effort = robot.torque_limit[robot.arm.start + robot.joints.index(joint)]
    else:
        SubElement(element, "mimic", joint=driver.name, multiplier=_text(gear), offset=_text(shift))
    limits = {"lower": joint.lower, "upper": joint.upper, "velocity": joint.speed_limit, "effort": effort}
    SubElement(element, "limit", {key: _text(np.clip(value, -UNLIMITED, UNLIMITED)) for key, value in limits.items()})
