"""What robots and the object look like: the parts that are fixed to each moving frame.

Sizes that no file gives are in proportion to `arm_diameter`, or to the base. The proportions are only for the eye.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from coop.errors import InputError
from coop.geometry.shapes import Shape, z_along
from coop.model.team import Team
from coop.model.world.shapes import cylinder_axis
from coop.robot.bases.chassis import Wheel
from coop.robot.beams.flexure import Flexure
from coop.robot.robot import RobotModel
from coop.views.scene.meshes import (
    Colour,
    Visual,
    corners,
    primitive,
    read_mesh,
    rod,
    scaling,
    translation,
    unit_mesh,
)
from coop.views.scene.posing import Segment, segment_of

DARK = (0.2, 0.21, 0.24, 1.0)
STEEL = (0.72, 0.74, 0.77, 1.0)
CARGO = (0.8, 0.68, 0.52, 1.0)
STRIPE = (0.6, 0.47, 0.32, 1.0)
DARKEST = 0.2  # black is raised to this grey, to which light can give a shape

LONGEST_RAIL = 100.0  # m, to each side of a prismatic joint, which a diverged run may pass
THINNEST_OBJECT = 0.03  # m
HANDLE_DIAMETER = 0.025  # m
SHORTEST_HANDLE = 0.02  # m
ORIGIN = (0, 0, 0)

# These bound the size of a page.
MOST_FACES_IN_ALL = 240_000
MOST_FACES_IN_A_FILE = 30_000


@dataclass
class MeshReader:
    """Reads a team's mesh files, and keeps a warning for each that it cannot."""

    most_faces: int
    faults: dict[str, str] = field(default_factory=dict)

    @classmethod
    def for_team(cls, team: Team) -> "MeshReader":
        paths = {shape.mesh for robot in team.robots for link in robot.links.values() for shape in link.visuals}
        paths |= {obstacle.shape.mesh for obstacle in team.obstacles if obstacle.shape.mesh}
        files = len(paths) + 1  # the object may have one too
        return cls(min(MOST_FACES_IN_ALL // files, MOST_FACES_IN_A_FILE))

    def parts(self, shape: Shape, default: Colour) -> list[Visual]:
        """A file's own colours come first, then the description's, then the default."""
        colour = _visible(shape.colour or default)
        X = shape.placement @ scaling(shape.size)
        if shape.kind == "capsule":
            return [part.moved(shape.placement) for part in _capsule(shape.size[0], shape.size[2], colour)]
        if shape.mesh is None:
            return [Visual(unit_mesh(shape.kind), colour, X)] if all(shape.size) else []
        if shape.mesh in self.faults:
            return []
        try:
            pieces = read_mesh(shape.mesh, self.most_faces)
        except InputError as error:
            self.faults[shape.mesh] = str(error)
            return []
        return [Visual(mesh, _visible(own) if own else colour, X) for mesh, own in pieces]


def _capsule(diameter: float, length: float, colour: Colour) -> list[Visual]:
    if diameter == 0:
        return []
    bottom = (0, 0, -length / 2)
    top = (0, 0, length / 2)
    return [
        rod(bottom, top, diameter, colour),
        primitive("sphere", diameter, bottom, colour),
        primitive("sphere", diameter, top, colour),
    ]


def _visible(colour: Colour) -> Colour:
    """Opaque, and not black."""
    rgb = np.clip(colour[:3], 0, 1)
    rgb = rgb + max(0.0, DARKEST - rgb.max())
    return (*rgb.tolist(), 1.0)


def arm_diameter(robot: RobotModel) -> float:
    """A diameter that suits the length of its longest arm, in m."""
    base_links = robot.base.chassis.poses if robot.base.chassis else {}
    reach = 0.0
    for arm in robot.arms:
        joints = [joint for joint in robot.description.chain(arm.tool) if joint.child not in base_links]
        reach = max(reach, sum(float(np.linalg.norm(joint.placement[:3, 3])) for joint in joints))
    if reach == 0:
        return 0.06
    return float(np.clip(0.07 * reach, 0.02, 0.2))


def link_parts(robot: RobotModel, name: str, colour: Colour, reader: MeshReader) -> list[Visual]:
    """In the frame of its joint. A link of a base with nothing else to show has its collision shapes."""
    link = robot.links[name]
    chassis = robot.base.chassis
    parts = [part for shape in link.visuals for part in reader.parts(shape, colour)]
    if not parts and chassis and name in chassis.poses:
        parts = [part for shape in link.collisions for part in reader.parts(shape, colour)]
    _, X_JL = robot.frames[name]
    return [part.moved(X_JL) for part in parts]


def own_wheels(robot: RobotModel) -> list[Wheel]:
    """The wheels of its file that are drawn turning."""
    if robot.base.chassis and robot.mobile:
        return robot.base.chassis.driven
    return []


def arm_parts(flexure: Flexure, colour: Colour, reader: MeshReader, travel: np.ndarray) -> dict[Segment, list[Visual]]:
    """The parts on each body, but for beams and wheels. `travel` has the model's configurations in the run."""
    robot = flexure.robot
    drawn_apart = {span.link for span in flexure.spans}
    for driven in own_wheels(robot):
        drawn_apart.update(driven.links)

    parts: dict[Segment, list[Visual]] = {}
    for name in robot.frames:
        if name in drawn_apart:
            continue
        visuals = link_parts(robot, name, colour, reader)
        if visuals:
            parts.setdefault(segment_of(flexure, name), []).extend(visuals)

    for arm, spec in zip(robot.arms, robot.spec.named_arms.values()):
        hand = segment_of(flexure, arm.tool)
        if spec.tool_offset and hand in parts:  # or else the skeleton shows the offset
            flange = robot.description.chain(arm.tool)[-1].parent
            start = robot.frames[flange][1][:3, 3]
            end = robot.frames[arm.tool][1][:3, 3]
            parts[hand].append(rod(start, end, 0.3 * arm_diameter(robot), STEEL))

    for body, bones in _skeleton(flexure, colour, travel).items():
        parts.setdefault(body, bones)
    return parts


def _skeleton(flexure: Flexure, colour: Colour, travel: np.ndarray) -> dict[Segment, list[Visual]]:
    """A rod from each joint to the next, a hub on each that turns and a rail under each that slides."""
    robot = flexure.robot
    beams = {span.link: span for span in flexure.spans}
    diameters = {}
    for arm in robot.arms:
        chain = robot.description.chain(arm.tool)
        for k, joint in enumerate(chain):
            diameters[joint] = arm_diameter(robot) * (1 - 0.4 * (k / len(chain)))  # it tapers towards the tool

    parts: dict[Segment, list[Visual]] = {}
    for joint, diameter in diameters.items():
        # All in the frame P of the Pinocchio joint that carries this joint's parent link L.
        parent, X_PL = robot.frames[joint.parent]
        X_PJ = X_PL @ joint.placement
        origin = X_PJ[:3, 3]
        start = X_PL[:3, 3]
        if joint.parent in beams:  # the beam is drawn apart, so the rod starts at its tip
            span = beams[joint.parent]
            start = (span.root @ [span.beam.length, 0, 0, 1])[:3]

        child = segment_of(flexure, joint.child)
        child_joint, stage = child
        bones = parts.setdefault((parent, stage), [])
        if np.linalg.norm(origin - start) > 1e-6:
            bones.append(rod(start, origin, diameter, colour))
            bones.append(primitive("sphere", diameter, origin, colour))
        if child_joint == parent:  # a fixed joint
            continue
        if joint.kind == "prismatic":
            axis = X_PJ[:3, :3] @ joint.axis
            q = travel[:, child_joint - 1].clip(-LONGEST_RAIL, LONGEST_RAIL)
            bones.append(rod(origin + min(q.min(), 0) * axis, origin + max(q.max(), 0) * axis, 0.6 * diameter, STEEL))
            parts.setdefault(child, []).append(primitive("box", 1.3 * diameter, ORIGIN, DARK))
        else:
            half_hub = 0.7 * diameter * joint.axis
            parts.setdefault(child, []).append(rod(-half_hub, half_hub, 1.35 * diameter, DARK))
    return parts


def beam_piece(robot: RobotModel, length: float, colour: Colour) -> list[Visual]:
    """A short, straight part of a beam, about its middle. It overlaps its neighbours, so that a bend shows no gap."""
    half = 0.53 * length
    return [rod((-half, 0, 0), (half, 0, 0), 0.55 * arm_diameter(robot), colour)]


def plain_wheel(radius: float) -> list[Visual]:
    """A tyre and a hub, about the y axis."""
    half_width = np.array([0, 0.3 * radius, 0])
    tyre = rod(-half_width, half_width, 2 * radius, DARK)
    hub = rod(-1.1 * half_width, 1.1 * half_width, radius, STEEL)
    return [tyre, hub]


def turning_wheel(radius: float) -> list[Visual]:
    """With a bar across its hub that shows it turning."""
    bar = primitive("box", (1.5 * radius, 0.72 * radius, 0.2 * radius), ORIGIN, STEEL)
    return [*plain_wheel(radius), bar]


def base_parts(robot: RobotModel, colour: Colour) -> list[Visual]:
    """In the base's frame. A differential base's two driven wheels are not among them, since they turn."""
    chassis = robot.base.chassis
    if chassis and len(robot.base.body_points):
        return []  # the file's links show it
    if chassis and chassis.wheels:
        return [_deck(robot, chassis.wheels, colour)]
    return _plain_base(robot, colour)


def _deck(robot: RobotModel, wheels: Sequence[Wheel], colour: Colour) -> Visual:
    """A box that joins the wheels of a base whose body's meshes are missing."""
    hubs = robot.base.in_base(np.array([wheel.hub for wheel in wheels]))
    least_size = [0.8 * robot.track, 0.05, 1.5 * robot.wheel_radius]
    size = np.maximum(np.ptp(hubs, axis=0) * [1.2, 0.85, 0], least_size)
    return primitive("box", size, hubs.mean(axis=0) + size * [0, 0, 1 / 3], colour)


def _plain_base(robot: RobotModel, colour: Colour) -> list[Visual]:
    """A box with a post for the arm. A mobile one stands on wheels or casters, and has a bumper at its front."""
    mount = robot.base.X_BR[:3, 3]
    length, width, height = _base_size(robot)
    wheel_radius = min(0.36 * height, 0.16 * length)
    height = min(height, max(mount[2], 0.06))  # an arm that is mounted low is not buried in its base
    clearance = min(0.6 * wheel_radius, 0.4 * height) if robot.mobile else 0.0
    if robot.wheeled:  # the wheels stay in sight where the track is narrower than the body
        width = max(min(width, robot.track - 0.3 * robot.wheel_radius), 0.2 * width)

    parts = [primitive("box", (length, width, height - clearance), (0, 0, (height + clearance) / 2), colour)]
    parts += _post(mount, (length, width, height), arm_diameter(robot))
    if not robot.mobile:
        return parts

    parts.append(primitive("box", (0.03 * length, 0.7 * width, 0.2 * height), (length / 2, 0, 0.65 * height), DARK))
    for x in (-0.32 * length, 0.32 * length):
        if robot.wheeled:
            parts.append(primitive("sphere", 2 * clearance, (1.3 * x, 0, clearance), DARK))
        else:
            for y in (-width / 2, width / 2):
                parts += [part.moved(translation((x, y, wheel_radius))) for part in plain_wheel(wheel_radius)]
    return parts


def _base_size(robot: RobotModel) -> Sequence[float]:
    """Its length, width and height: the scenario's, or else a guess from the arm."""
    if robot.base_size:
        return robot.base_size
    diameter = arm_diameter(robot)
    if not robot.mobile:
        return 3 * diameter, 3 * diameter, 0.02
    width = robot.track if robot.wheeled else 4.5 * diameter
    mount_height = robot.base.X_BR[2, 3]
    return 6 * diameter, width, float(np.clip(mount_height, 0.05, 0.3))


def _post(mount: np.ndarray, base_size: tuple[float, float, float], diameter: float) -> list[Visual]:
    """From the top of a base up to the arm's mount, with a bracket if that overhangs the base."""
    length, width, height = base_size
    x, y, z = mount
    if z <= height + 1e-3:
        return []
    if abs(x) <= length / 2 and abs(y) <= width / 2:
        return [rod((x, y, height), mount, 1.8 * diameter, STEEL)]
    top = (0, 0, z)
    return [
        rod((0, 0, height), top, 1.8 * diameter, STEEL),
        rod(top, mount, 1.2 * diameter, STEEL),
        primitive("sphere", 1.8 * diameter, top, STEEL),
    ]


def object_parts(team: Team, reader: MeshReader) -> list[Visual]:
    """About the centre of mass. With nothing else to go by, the object is the uniform box that has its inertia."""
    spec = team.scenario.object
    assert spec is not None and team.body is not None
    centre = -team.body.centre
    if spec.shape == "mesh":
        scale = spec.mesh_scale or 1.0
        parts = reader.parts(Shape("mesh", (scale, scale, scale), translation(centre), mesh=spec.mesh), CARGO)
        if parts:
            return parts
    if spec.size is None:
        moments = np.diag(team.body.inertia)
        squared_sides = 6 * (moments.sum() - 2 * moments) / spec.mass
        return [primitive("box", np.sqrt(np.maximum(squared_sides, THINNEST_OBJECT**2)), centre, CARGO)]
    if spec.shape == "cylinder":
        return _striped_cylinder(np.array(spec.size), cylinder_axis(spec.size), centre)
    return [primitive("box", spec.size, centre, CARGO)]


def _striped_cylinder(size: np.ndarray, axis: int, centre: np.ndarray) -> list[Visual]:
    """Without a stripe across each end, a turn about its axis would not show."""
    turn = np.eye(4)
    turn[:3, :3] = z_along(np.eye(3)[axis])
    cylinder = Visual(unit_mesh("cylinder"), CARGO, scaling(size, centre) @ turn)
    proportions = np.full(3, 0.03)
    proportions[axis] = 1 + 0.004 / size[axis]  # it stands 2 mm out of each end
    proportions[(axis + 1) % 3] = 0.9
    return [cylinder, primitive("box", size * proportions, centre, STRIPE)]


def handles(team: Team, parts: list[Visual]) -> list[Visual]:
    """A rod from the object to each grasp point that lies clear of it."""
    box = corners(parts)
    rods = []
    for grasp in team.grasps:
        if not grasp.rows:
            continue
        nearest = grasp.position.clip(box.min(axis=0), box.max(axis=0))
        if math.dist(nearest, grasp.position) > SHORTEST_HANDLE:
            rods.append(rod(nearest, grasp.position, HANDLE_DIAMETER, STEEL))
    return rods
