"""The plain records that a team is made of."""

from dataclasses import dataclass, field

import numpy as np

from coop.scenario.schema import GraspSpec


@dataclass(frozen=True, eq=False)
class State:
    """A team at one instant, in world axes. The object's part is that of its centre of mass."""

    q: np.ndarray
    v: np.ndarray
    position: np.ndarray = field(default_factory=lambda: np.zeros(3))
    rotation: np.ndarray = field(default_factory=lambda: np.eye(3))
    twist: np.ndarray = field(default_factory=lambda: np.zeros(6))
    modes: np.ndarray = field(default_factory=lambda: np.zeros(0))  # of any flexible links; empty is straight
    mode_rates: np.ndarray = field(default_factory=lambda: np.zeros(0))


@dataclass(frozen=True, eq=False)
class Body:
    """The object's inertia, in its own axes."""

    mass: float
    inertia: np.ndarray  # about `com`
    com: np.ndarray  # from the true centre of mass: zero, unless a controller's model is mistaken


@dataclass(frozen=True, eq=False)
class Grasp:
    spec: GraspSpec
    position: np.ndarray  # from the object's centre of mass, in its axes
    rotation: np.ndarray

    @property
    def rows(self) -> int:
        """How many rows of the constraint it holds, force first."""
        return 3 if self.spec.type == "ball" else 6
