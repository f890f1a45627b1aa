"""A plain figure of a person who holds the object."""

import numpy as np
from scipy.spatial.transform import Rotation

from coop.effects.registry import labels_for
from coop.result import Result
from coop.views.common.motion import FrameMotion, hold_last_finite
from coop.views.scene.actors import FARTHEST, Z_AXIS, Actor, pointing
from coop.views.scene.appearance import DARK
from coop.views.scene.arrows import arrow, arrow_length
from coop.views.scene.meshes import Visual, primitive, rod

STANCE = (0.45, 0.0, 0.0)  # m: from under the hands to the feet
SHOULDERS = ((0.0, 0.2, 1.42), (0.0, -0.2, 1.42))
SHORTEST_LEVER = 0.01  # m: a hand that is nearer the object's centre says nothing of where its person stands
SHIRT = (0.93, 0.55, 0.18, 1.0)
TROUSERS = (0.25, 0.3, 0.42, 1.0)
HEAD = (0.78, 0.78, 0.8, 1.0)


def partners(result: Result, samples: np.ndarray, motion: FrameMotion, newtons_per_metre: float) -> list[list[Actor]]:
    """A figure for each effect `partner`, who faces the object and walks with the hand, and an arrow for its force."""
    types = [effect.type for effect in result.scenario.plant.effects or ()]
    people = []
    for k, label in enumerate(label for label, kind in zip(labels_for(types), types) if kind == "partner"):
        hand, force = (hold_last_finite(result[f"signal_{label}_{name}"])[samples] for name in ("hand", "force"))
        hand = hand.clip(-FARTHEST, FARTHEST)
        outward = hand - motion.position[samples]
        is_off_centre = np.hypot(*outward[0, :2]) > SHORTEST_LEVER
        yaw = np.arctan2(outward[:, 1], outward[:, 0]) if is_off_centre else np.zeros(len(hand))
        facing = Rotation.from_rotvec(np.outer(yaw, Z_AXIS))
        feet = hand * (1, 1, 0) + facing.apply(STANCE)
        actors = [Actor(f"partners/{k}/body", _body(), FrameMotion(feet, facing))]
        for side, shoulder in enumerate(SHOULDERS):
            start = feet + facing.apply(shoulder)
            reach = hand - start
            stretch = np.column_stack([np.ones((len(hand), 2)), np.linalg.norm(reach, axis=1)])
            actors.append(Actor(f"partners/{k}/arm_{side}", _arm(), pointing(start, reach), stretch))
        actors.append(arrow(f"partners/{k}/force", hand, force / newtons_per_metre, arrow_length(result), DARK))
        people.append(actors)
    return people


def _body() -> list[Visual]:
    """1.75 m tall, standing at the origin and facing along −x."""
    parts = [
        primitive("sphere", (0.2, 0.18, 0.24), (0.0, 0.0, 1.63), HEAD),
        primitive("cylinder", (0.22, 0.36, 0.56), (0.0, 0.0, 1.16), SHIRT),
        primitive("sphere", (0.22, 0.48, 0.16), (0.0, 0.0, 1.43), SHIRT),
    ]
    for side in (-1, 1):
        parts.append(rod((0.0, 0.11 * side, 0.05), (0.0, 0.09 * side, 0.9), 0.15, TROUSERS))
        parts.append(primitive("sphere", (0.28, 0.12, 0.1), (-0.05, 0.11 * side, 0.05), TROUSERS))
    return parts


def _arm() -> list[Visual]:
    """One metre along z."""
    return [rod((0.0, 0.0, 0.0), (0.0, 0.0, 1.0), 0.075, SHIRT)]
