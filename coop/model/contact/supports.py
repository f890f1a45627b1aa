"""What the object can rest on or run into: the floor, and the convex pieces of the obstacles.

Each piece is looked at in every evaluation of the dynamics. So of an intricate obstacle, such as a real map, only the
pieces nearest to the object's start and its reference are supports. The CollisionScene checks the object against all
of it, and so reports a run that strays into the rest.
"""

from dataclasses import dataclass

import numpy as np

from coop.errors import InputError, located
from coop.geometry.convex_pieces import MOST_PIECES, MOST_TRIANGLES, ConvexPieces, convex_pieces
from coop.geometry.polyhedra import MOST_VERTICES, hull, is_convex
from coop.geometry.shapes import Shape, placement
from coop.model.contact.scene_solids import SceneSolid, object_solid
from coop.model.motion.reference import read_reference, reference_at_start, seek
from coop.model.team import Team
from coop.model.world.shapes import Obstacle

USUAL_FRICTION = 0.5
MOST_IN_ALL = 5000  # supports
NEGLIGIBLE = 1e-4  # m: a hull that is simplified by less is not reported
INSTANTS = 2000  # at which the reference is looked at
SPACING = 0.1  # m: a pose is left out if the object has moved less since the last


@dataclass(frozen=True, eq=False)
class Support:
    """The floor, or a convex piece of an obstacle. All the pieces of one have its name."""

    name: str
    shape: Shape | None  # None is the floor
    friction: float


def is_intricate(team: Team, obstacle: Obstacle) -> bool:
    """Whether only some of it can touch the object."""
    pieces = _pieces(team, obstacle)
    return pieces is None or len(pieces) > MOST_PIECES


def _pieces(team: Team, obstacle: Obstacle) -> ConvexPieces | None:
    return convex_pieces(obstacle.shape, team.start.position, obstacle.is_room)


def read_supports(team: Team, shape: Shape | None) -> tuple[list[Support], list[str]]:
    """For an object of this shape; and the warnings."""
    assert team.scenario.object is not None
    if shape is None:
        raise InputError("plant.contact needs the object's size, or its mesh")
    object_friction = team.scenario.object.friction
    if object_friction is None:
        object_friction = USUAL_FRICTION
    supports = [Support("floor", None, object_friction)]
    warnings = []
    with located("object"):
        if not (hull(shape) and is_convex(shape)):
            warnings.append("object.mesh is not convex: it touches obstacles with its convex hull")
        warnings += _simplifications("object.mesh", shape)
    for obstacle in team.obstacles:
        friction = object_friction if obstacle.friction is None else obstacle.friction
        name = f"the obstacle {obstacle.name}"
        pieces = _within_reach(team, obstacle)
        if is_intricate(team, obstacle) and not team.scenario.simulation.judge:
            warnings.append(
                f"of {name}, only the {MOST_PIECES} pieces nearest to the object's reference stop it, and with "
                "simulation.judge = false it is not checked that it stays clear of the rest"
            )
        with located(name):
            warnings += dict.fromkeys(warning for piece in pieces for warning in _simplifications(name, piece))
        supports += [Support(obstacle.name, piece, friction) for piece in pieces]
        if len(supports) > MOST_IN_ALL:
            raise InputError(f"the obstacles make more than the {MOST_IN_ALL} convex pieces that plant.contact takes")
    return supports, warnings


def _within_reach(team: Team, obstacle: Obstacle) -> list[Shape]:
    pieces = _pieces(team, obstacle)
    if pieces is None:
        raise InputError(
            f"the obstacle {obstacle.name} is concave, and has more than the {MOST_TRIANGLES:,} triangles that "
            "plant.contact takes; simplify it, or build it from several"
        )
    if len(pieces) <= MOST_PIECES:
        return [pieces[k] for k in range(len(pieces))]
    cargo = object_solid(team)
    assert cargo is not None
    return pieces.nearest(cargo.solid, _expected_poses(team, cargo), MOST_PIECES)


def _expected_poses(team: Team, cargo: SceneSolid) -> list[np.ndarray]:
    """Of the object's solid: at the start, and along the reference."""

    def pose(position: np.ndarray, rotation: np.ndarray) -> np.ndarray:
        X_WC = placement(position)
        X_WC[:3, :3] = rotation
        return X_WC @ cargo.placement

    poses = [pose(team.start.position, team.start.rotation)]
    record = reference_at_start(team, read_reference(team))
    levers = np.r_[np.full(3, cargo.solid.radius), 1.0]
    for t in np.linspace(0, team.scenario.duration, INSTANTS).tolist():
        desired = seek(record, t).desired
        X = pose(np.array(desired.position), np.array(desired.rotation))
        if np.linalg.norm((X - poses[-1]) * levers) > SPACING:
            poses.append(X)
    return poses


def _simplifications(name: str, shape: Shape) -> list[str]:
    shortfall = hull(shape).shortfall
    if shortfall < NEGLIGIBLE:
        return []
    return [f"in contact, {name} is simplified to {MOST_VERTICES} vertices, and up to {1e3 * shortfall:.2g} mm smaller"]
