"""What a robot's file says of its own base: its wheels, where the floor is, and what it stands on.

Wheels are two or more joints that turn freely about horizontal axes near the floor, and whose links are round or named
as wheels. If there are none, fixed links that are both round and so named count. The largest wheels that do not swivel
are the driven ones. A wheel's radius is that of its cylinder or sphere, or for a mesh the height of its axle.

The footprint is the polygon of the wheels. If they lie on one line the casters are added, or with no casters everything
within 1 cm of the floor. Failing that it is the base's outline, with a warning.
"""

import math
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from coop.geometry.meshes import surface_points
from coop.robot.description import Description, Joint, RobotLink

LEVEL = 0.1  # the sine of the most that an axis may lean, and still be horizontal or vertical
TOUCHING = 0.01  # m: what is as near to the floor as this rests on it
SUSPENSION = 0.03  # m: a wheel may hang so far above the lowest one
LOW_BODY = 0.3  # m: what is below this height gives a base its outline
NARROWEST = 0.05  # m: contacts that span less are a line, and no footprint
ROUND = 0.85  # of its radius: how far a round outline reaches, at the least, along each axis
SAME_WHEEL = 0.9  # of the largest wheel's radius: one that is as large is driven too
SAME_RADIUS = 0.02  # of a wheel's radius: a cylinder or a sphere that differs by less is its tread
PROUD = 0.2  # of a wheel's radius: by so much a mesh's tread may miss the floor that it rolls on
NAMED_TURN = 6.0  # rad: the least range of a joint that is named as a wheel
FREE_TURN = 2 * math.tau  # rad: and that of any other wheel
_WHEEL = re.compile(r"wheel|t[iy]re|cast[eo]r", re.IGNORECASE)
_CASTER = re.compile(r"cast[eo]r", re.IGNORECASE)
_NO_POINTS = np.zeros((0, 3))
_FOOTPRINT = re.compile(r"(^|[_/])footprint(_link)?$", re.IGNORECASE)


@dataclass(frozen=True, eq=False)
class Wheel:
    """In the frame of the file's root."""

    joint: Joint
    links: list[str]  # that turn with it
    hub: np.ndarray
    axis: np.ndarray
    radius: float | None
    exact: bool  # the radius is a cylinder's or a sphere's, and not that of a mesh's tread
    swivels: bool  # a caster, or a wheel that steers


class Chassis:
    """The links that no joint on the way to a tool moves, with their `poses` in the root's frame.

    `floor` is the height of the floor in that frame, or None if nothing tells it.
    """

    def __init__(self, description: Description, tools: Sequence[str]) -> None:
        self.description = description
        self.poses = {description.root: np.eye(4)}
        working = set(description.tree(*tools))
        for joint in description.joints:
            if joint.parent in self.poses and not (joint.moves and joint in working):
                self.poses[joint.child] = self.poses[joint.parent] @ joint.placement_at(joint.rest)
        self.wheels = self._find_wheels(self._axles())
        if not self.wheels:
            self.wheels = self._find_wheels(self._welded_axles())
        self.floor = self._find_floor()

    @property
    def links(self) -> list[RobotLink]:
        return [self.description.links[name] for name in self.poses]

    def points(self, links: Iterable[str]) -> np.ndarray:
        """P × 3, on the links' outer shapes."""
        found = [_NO_POINTS]
        for name in links:
            found += [surface_points(shape, self.poses[name]) for shape in self.description.links[name].outer_shapes]
        return np.vstack(found)

    @property
    def body(self) -> list[str]:
        """The links that are no part of a wheel."""
        turning = {name for wheel in self.wheels for name in wheel.links}
        return [name for name in self.poses if name not in turning]

    @property
    def driven(self) -> list[Wheel]:
        """The largest wheels that do not swivel, if they are parallel and stand on two sides."""
        fixed = [wheel for wheel in self.wheels if not wheel.swivels]
        if not fixed:
            return []
        largest = max(wheel.radius or 0.0 for wheel in fixed)
        large = [wheel for wheel in fixed if not wheel.radius or wheel.radius >= SAME_WHEEL * largest]
        axis = large[0].axis
        are_parallel = all(abs(wheel.axis @ axis) >= 1 - LEVEL**2 for wheel in large)
        are_apart = np.ptp([wheel.hub @ axis for wheel in large]) > TOUCHING
        return large if are_parallel and are_apart else []

    def rolling_radius(self, wheel: Wheel) -> float | None:
        """The height of its hub, where only a mesh gives its size."""
        if self.floor is not None and not wheel.exact and wheel.hub[2] > self.floor:
            return float(wheel.hub[2] - self.floor)
        return wheel.radius

    def contacts(self, floor: float) -> np.ndarray | None:
        """The polygon that it stands on: its wheels, and if those are on a line, all else that touches the floor."""
        hubs = np.reshape([wheel.hub[:2] for wheel in self.wheels], (-1, 2))
        outline = convex_outline(hubs)
        if outline is not None:
            return outline
        casters = [self.poses[name][:2, 3] for name in self.body if _CASTER.search(name)]
        if casters:
            return convex_outline(np.vstack([hubs, *casters]))
        points = self.points(self.body)
        touching = points[points[:, 2] < floor + TOUCHING]
        return convex_outline(np.vstack([hubs, touching[:, :2]]))

    def low_points(self, floor: float) -> np.ndarray:
        """Of the shapes that reach down near the floor."""
        clouds = [self.points([name]) for name in self.body]
        low = [cloud for cloud in clouds if (cloud[:, 2] < floor + LOW_BODY).any()]
        return np.vstack([_NO_POINTS, *low])

    def _axis(self, joint: Joint) -> np.ndarray:
        return self.poses[joint.child][:3, :3] @ joint.axis

    def _axles(self) -> list[Joint]:
        """The joints that turn freely about a horizontal axis."""
        found = []
        for joint in self.description.joints:
            if _turns(joint) and joint.child in self.poses and abs(self._axis(joint)[2]) < LEVEL:
                least_range = NAMED_TURN if _WHEEL.search(joint.name + joint.child) else FREE_TURN
                if joint.upper - joint.lower > least_range:
                    found.append(joint)
        return found

    def _welded_axles(self) -> list[Joint]:
        """Some files fix their wheels. Such a link is named as a wheel, and is round about the root's y or x axis."""
        x_axis, y_axis, _ = np.eye(3)
        found = []
        for joint in self.description.joints:
            if joint.moves or joint.child not in self.poses or not _WHEEL.search(joint.child):
                continue
            X_RL = self.poses[joint.child]
            points = self.points([joint.child]) - X_RL[:3, 3]
            for axis in (y_axis, x_axis):
                if len(points) and _is_round(_across(points, axis)):
                    found.append(replace(joint, axis=axis @ X_RL[:3, :3]))
                    break
        return found

    def _find_wheels(self, axles: list[Joint]) -> list[Wheel]:
        """Two or more, which are the lowest of the robot."""
        wheels: list[Wheel] = []
        for joint in axles:
            is_roller = any(joint.child in wheel.links for wheel in wheels)
            if not is_roller and (found := self._as_wheel(joint)):
                wheels.append(found)
        bottoms = {wheel: wheel.hub[2] - wheel.radius for wheel in wheels if wheel.radius}
        lowest = min(bottoms.values(), default=0.0)
        wheels = [wheel for wheel in wheels if bottoms.get(wheel, lowest) < lowest + SUSPENSION]
        if len(wheels) < 2:
            return []
        rest = self.points(set(self.poses) - {name for wheel in wheels for name in wheel.links})
        in_the_air = (rest[:, 2] < lowest - SUSPENSION).any() and lowest > SUSPENSION
        return [] if in_the_air else wheels

    def _as_wheel(self, joint: Joint) -> Wheel | None:
        """It is one if it is round about its axis, or if it is named so."""
        links = [joint.child]
        has_rollers = False
        for other in self.description.joints:
            if other.parent in links and other.child in self.poses:
                links.append(other.child)
                has_rollers |= other.moves
        names = " ".join([joint.name, *links[:2]])
        is_named = bool(_WHEEL.search(names))
        above = self.description.chain(joint.parent)
        steers = any(_turns(other) and abs(self._axis(other)[2]) > 1 - LEVEL**2 for other in above)
        swivels = steers or bool(_CASTER.search(names))
        hub = self.poses[joint.child][:3, 3]
        wheel = Wheel(joint, links, hub, self._axis(joint), radius=None, exact=False, swivels=swivels)

        across = _across(self.points(links) - hub, wheel.axis)
        if not len(across):
            return wheel if is_named else None
        if not _is_round(across) and not is_named:
            return None
        radius = float(np.linalg.norm(across, axis=1).max())
        if has_rollers:
            return replace(wheel, radius=radius)
        return self._with_tread(wheel, radius)

    def _with_tread(self, wheel: Wheel, radius: float) -> Wheel:
        """With the radius and the place of its cylinder or sphere, if it has one of about that `radius`."""
        for name in wheel.links:
            for shape in self.description.links[name].outer_shapes:
                if shape.kind in ("cylinder", "sphere") and abs(shape.size[0] / 2 - radius) <= SAME_RADIUS * radius:
                    centre = (self.poses[name] @ shape.placement)[:3, 3]
                    hub = wheel.hub + wheel.axis * (wheel.axis @ (centre - wheel.hub))
                    return replace(wheel, hub=hub, radius=shape.size[0] / 2, exact=True)
        return replace(wheel, radius=radius)

    def _find_floor(self) -> float | None:
        """A mesh's tread stands proud of the radius that it rolls on. So a root near the floor is taken to be on it."""
        for name, X_RL in self.poses.items():
            if _FOOTPRINT.search(name):
                return float(X_RL[2, 3])
        bottoms = []
        for wheel in self.driven or self.wheels:
            if wheel.radius:
                bottom = float(wheel.hub[2] - wheel.radius)
                is_at_root = not wheel.exact and abs(bottom) < PROUD * wheel.radius
                bottoms.append(0.0 if is_at_root else bottom)
        return min(bottoms, default=None)


def _turns(joint: Joint) -> bool:
    return joint.moves and joint.kind != "prismatic"


def _across(points: np.ndarray, axis: np.ndarray) -> np.ndarray:
    """As they are seen along a horizontal axis."""
    return points @ np.array([np.cross(axis, (0, 0, 1)), (0, 0, 1)]).T


def _is_round(points: np.ndarray) -> bool:
    """Whether points in a plane reach about equally far from the origin in all directions."""
    least_reach = min(*points.max(axis=0), *-points.min(axis=0))
    return bool(least_reach > ROUND * np.linalg.norm(points, axis=1).max())


def convex_outline(points: np.ndarray) -> np.ndarray | None:
    """The corners of the hull of points in a plane, anticlockwise. None if they lie about on a line."""
    if len(points) < 3:
        return None
    from scipy.spatial import ConvexHull

    centred = points - points.mean(axis=0)
    _, principal_axes = np.linalg.eigh(centred.T @ centred)
    if np.ptp(centred @ principal_axes[:, 0]) < NARROWEST:
        return None
    return points[ConvexHull(points).vertices]
