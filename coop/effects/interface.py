"""The Effect base class, and the parameters that are formulas in t."""

import math
import typing
from typing import Annotated, Any, ClassVar

import numpy as np
from pydantic import PlainValidator

from coop.control.interface import set_parameters
from coop.effects.view import PlantView
from coop.errors import InputError
from coop.formats.formula import parse_formula

HOOKS = ("sense", "actuate", "wrench", "forces")  # in the order in which they are called


def _checked_formulas(value: Any) -> Any:
    for entry in value if isinstance(value, list) else [value]:
        try:
            parse_formula(entry)
        except InputError as error:
            raise ValueError(str(error)) from None
    return value


Formula = Annotated[Any, PlainValidator(_checked_formulas), "formula"]
"""Marks a parameter that is a number or a formula in t, or a list of those. `p.value` and `p.rate` evaluate it."""


class Effect:
    """Physics of your own, which every law meets alike. Subclass it, and write any of these methods:

    - `wrench(self, p)` returns 6 numbers: a force and a moment on the object, at its centre of mass, in world axes.
    - `forces(self, p)` returns a generalised force for each of the n coordinates.
    - `actuate(self, p, torque)` returns the n torques that the motors give, where sound ones would give `torque`.
    - `sense(self, p, measured)` changes what the law is told: the arrays `measured.q`, `.v`, `.position`, `.rotation`,
      `.twist` and `.wrench`, which are as in an Observation. Noise is added afterwards.

    `p` is a PlantView of the true plant. Class attributes with a value are parameters, as in a Controller. One that is
    annotated `coop.Formula` may be a formula in t. The methods are called at the solver's trial times, in no fixed
    order, so keep what must be remembered in the state that `setup` returns.
    """

    signals: ClassVar[tuple[str, ...]] = ()
    """Attributes that its methods set, numbers or arrays, to be saved and plotted."""

    def __init__(self, **parameters: Any) -> None:
        """Parameters that are given here win over the scenario's.

        Raises:
            InputError: The class has no such parameter.
        """
        super().__init__()
        set_parameters(self, parameters)

    def setup(self, p: PlantView) -> np.ndarray | None:
        """Called once, before the run.

        Args:
            p: The plant at t = 0.

        Returns:
            The effect's initial state, if it has one. Any of its methods may then set `p.state_rate[:]`.
        """
        return None

    def acts_between(self) -> tuple[float, float]:
        """The times, in seconds, at which it is switched on and off. The solver's steps end exactly on both.

        While it is off, its state is held and its signals are zero.
        """
        return 0.0, math.inf


def hooks_of(kind: type) -> list[str]:
    """The names of those of the four methods that a class has."""
    return [name for name in HOOKS if callable(getattr(kind, name, None))]


def formula_names(kind: type) -> list[str]:
    hints = typing.get_type_hints(kind, include_extras=True)
    return [name for name, hint in hints.items() if "formula" in getattr(hint, "__metadata__", ())]
