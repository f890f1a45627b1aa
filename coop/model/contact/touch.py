"""What can touch in a Model: pads, the object's supports, and joint stops."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from coop.errors import InputError
from coop.geometry.polyhedra import hull
from coop.geometry.queries import hull_separation
from coop.geometry.shapes import Shape, placement
from coop.geometry.solids import solid_of
from coop.kernel.control.grip import PRESSED
from coop.model.contact.pads import Pad, pad_of
from coop.model.contact.supports import Support, is_intricate, read_supports
from coop.model.parts import State
from coop.model.team import Team
from coop.model.world.shapes import object_shape

MOST_PADS = 32
OVERLAP = 1e-3  # m: an object may start so far inside a support, and is then eased out
ASTRAY = 0.02  # m: a tool that is further from its pad's face is reported

UPRIGHT = 0.5  # a pad is upright if its normal has a smaller vertical part
MODEL_FREE = ("joint_pd", "open_loop")  # these laws share out no load
ONE_SIDE = "the pads all lie on one side of the object, so they cannot squeeze it, whatever controller.squeeze is"
SLACK = 'controller.squeeze is 0, so upright pads hold nothing unless the law itself presses; give a force, or "auto"'


@dataclass(frozen=True, eq=False)
class Touch:
    """What can touch."""

    shape: Shape | None = None  # the object's
    pads: dict[int, Pad] = field(default_factory=dict)  # by the number of each grasp that has a friction
    sliding: list[int] = field(default_factory=list)  # those of them that are real pads, and can slip
    supports: list[Support] = field(default_factory=list)
    stops: list[int] = field(default_factory=list)  # coordinates
    warnings: list[str] = field(default_factory=list)
    squeezable: bool = True  # whether the pads have anything to press against, and the law makes them
    opposed: bool = True  # whether they have anything to press against
    follows_reference: bool = False  # whether the supports were chosen for being near it
    welded: bool = False  # the law still knows of the pads, but the plant has no contact

    @property
    def solving(self) -> bool:
        """Whether the plant has contact forces to solve for."""
        return bool(self.sliding or self.supports or self.stops) and not self.welded

    def gaps(self, X_WO: np.ndarray) -> np.ndarray:
        """From the object to each support; negative where they overlap."""
        assert self.shape is not None
        X = X_WO @ self.shape.placement
        gaps = []
        for support in self.supports:
            if support.shape is None:
                gaps.append((hull(self.shape).vertices @ X[2, :3]).min() + X[2, 3])
            else:
                gaps.append(_distance(self.shape, X, support.shape))
        return np.array(gaps)


def read_touch(team: Team, start: State | None = None) -> Touch:
    """With the true `start`, it is checked that the object does not lie inside a support."""
    scenario = team.scenario
    stops = []
    if scenario.plant.joint_stops:
        stops = np.flatnonzero(np.isfinite(team.lower) | np.isfinite(team.upper)).tolist()
    if scenario.object is None or team.body is None:
        return Touch(stops=stops)

    shape = object_shape(scenario.object)
    pads = {}
    for i, grasp in enumerate(team.grasps):
        if grasp.rows and grasp.spec.friction is not None:
            pads[i] = pad_of(grasp, shape, team.body.centre, team.start.rotation[2])
    sliding = [i for i in pads if team.grasps[i].spec.type == "friction"]
    if len(sliding) > MOST_PADS:
        raise InputError(f"there are {len(sliding)} friction grasps, and the limit is {MOST_PADS}")
    warnings = _stray_tools(team, pads, sliding)
    supports: list[Support] = []
    if scenario.plant.contact:
        supports, more = read_supports(team, shape)
        warnings += more
    opposed = _are_opposed(team, pads, sliding)
    squeezable = opposed and scenario.controller.type not in MODEL_FREE
    follows_reference = bool(supports) and any(is_intricate(team, obstacle) for obstacle in team.obstacles)
    touch = Touch(shape, pads, sliding, supports, stops, warnings, squeezable, opposed, follows_reference)
    if supports and start is not None:
        _check_outside(touch, object_pose(start.position, start.rotation, team.body.centre))
    return touch


def squeeze_warnings(team: Team, touch: Touch) -> list[str]:
    """Warnings of a squeeze that does not do what was probably meant. They differ between the runs of one Model."""
    controller = team.scenario.controller
    if not touch.sliding or controller.type in MODEL_FREE:
        return []
    normals = _normals(team, touch.pads, touch.sliding)
    upright = all(abs(normal[2]) < UPRIGHT for normal in normals)
    if not touch.opposed:
        asks_for_a_force = controller.squeeze not in (0, "auto")
        return [ONE_SIDE] if upright or asks_for_a_force else []
    if controller.type != "qp" and controller.squeeze == 0 and len(normals) > 1 and upright:
        return [SLACK]
    return []


def object_pose(position: Any, rotation: Any, centre: np.ndarray) -> np.ndarray:
    """X_WO, from the pose of its centre of mass."""
    X = placement(position - rotation @ centre)
    X[:3, :3] = rotation
    return X


def _normals(team: Team, pads: dict[int, Pad], sliding: list[int]) -> np.ndarray:
    """Of the real pads, in the world and into the object."""
    return np.array([team.start.rotation @ pads[i].face.axes[:, 2] for i in sliding])


def _are_opposed(team: Team, pads: dict[int, Pad], sliding: list[int]) -> bool:
    """Whether the pads have anything to press against: each other, or a grasp of another kind."""
    holding = sum(grasp.rows > 0 for grasp in team.grasps)
    if not sliding or len(sliding) < holding:
        return True
    mean_normal = _normals(team, pads, sliding).mean(axis=0)
    return bool(np.linalg.norm(mean_normal) ** 2 <= 1 - PRESSED)


def _stray_tools(team: Team, pads: dict[int, Pad], sliding: list[int]) -> list[str]:
    warnings = []
    for i in sliding:
        depth = pads[i].face.depth
        if abs(depth) > ASTRAY:
            side = "inside" if depth > 0 else "outside"
            where = f"{abs(depth):.3g} m {side} the object"
            warnings.append(f"{team.grasps[i].name}: its tool is {where}, but its pad is put on the nearest face")
    return warnings


def _check_outside(touch: Touch, X_WO: np.ndarray) -> None:
    gaps = touch.gaps(X_WO)
    if gaps.min() < -OVERLAP:
        inside = f"{-gaps.min():.3g} m inside {touch.supports[int(gaps.argmin())].name}"
        raise InputError(f"the object starts {inside}; object.position is that of its centre")


def _distance(shape: Shape, X: np.ndarray, other: Shape) -> float:
    """Between their convex hulls."""
    first = solid_of(shape)
    second = solid_of(other)
    assert first is not None and second is not None
    return hull_separation(first, X, second, other.placement).distance
