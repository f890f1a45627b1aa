"""The Controller base class, and how a law's parameters come from a scenario."""

import functools
import inspect
import typing
from typing import Annotated, Any, ClassVar

import numpy as np
import pinocchio as pin
from pydantic import BaseModel, create_model

from coop.control.observation import Observation
from coop.errors import InputError, choices
from coop.formats.validation import Section, checked_by, numbers, plain, validate

Gain = Annotated[Any, checked_by(numbers), "gain"]
"""Marks a parameter that a scenario gives as a number, a diagonal or a matrix, and that the law gets as a matrix."""
JointGain = Annotated[Any, checked_by(numbers), "joint gain"]
"""Likewise, with a row for each of the team's coordinates. A gain for one robot serves each."""
_IN_PLACE_OF_TORQUE = {"set_points": "set-points", "commands": "either"}
_Numbers = Annotated[Any, checked_by(numbers)]


class Controller:
    """A control law. Subclass it and write `torque`; or for robots with servos `set_points`; or `commands`, which gives
    each coordinate what its actuator takes.

    Class attributes with a value are its parameters: the scenario's `[controller]` table sets them, and they can be
    swept. Lists arrive as arrays. Under continuous control `torque` is called at trial times, in no fixed order, so
    keep what must be remembered in the state that `setup` returns, and not in attributes.

    `metrics = {"name": "rms"}` in the class measures an attribute that `torque` sets, over every step in the window of
    `[metrics]`: by its `integral`, `mean`, `rms`, `max`, `min` or `final` value. An array counts by its norm, but
    under `min` by its least entry. `count` counts the control instants at which the attribute is not zero.

    A parameter annotated `coop.Gain` may be given as a number, a diagonal or a matrix, and arrives as a 6 × 6 matrix.
    A `coop.JointGain` arrives as n × n, as does any gain if there is no object.
    """

    signals: ClassVar[tuple[str, ...]] = ()
    """Attributes that `torque` sets, numbers or arrays, to be saved and plotted."""

    reads_wrench: ClassVar[bool] = True
    """False leaves the wrench sensors out of the simulation, which is a little faster. `s.wrench` is then zero."""

    _stands_in: ClassVar[bool] = False  # for a loop outside the simulator, which gives the command itself

    def __init__(self, **parameters: Any) -> None:
        """Parameters that are given here win over the scenario's.

        Raises:
            InputError: The class has no such parameter.
        """
        super().__init__()
        set_parameters(self, parameters)

    def __init_subclass__(cls, **options: Any) -> None:
        """A law that has `set_points` or `commands` in the place of `torque` is run in the same way."""
        super().__init_subclass__(**options)
        parent = super(cls, cls)
        parent_gives_torques = parent.torque is not Controller.torque and sends(parent) == "torques"  # type: ignore[attr-defined]
        if "torque" in vars(cls) or parent_gives_torques:
            return
        for name in _IN_PLACE_OF_TORQUE:
            if inspect.isfunction(vars(cls).get(name)):
                cls.torque = vars(cls)[name]  # type: ignore[method-assign]

    def setup(self, s: Observation) -> np.ndarray | None:
        """Called once, with the Observation `s` at t = 0. Returns the law's initial state, if
        any: an array of any shape, which `s.state` and `s.state_rate` then have.
        """
        return None

    def torque(self, s: Observation) -> np.ndarray:
        """The n generalised forces for the Observation `s`, in the order of `joint_names`.

        A law with state also sets `s.state_rate[:]`.
        """
        raise NotImplementedError("a Controller needs a method torque(self, s)")

    def lyapunov_function(self, error: np.ndarray, error_rate: np.ndarray) -> np.ndarray:
        """V at each of N saved samples, from `error` and `error_rate`, which are N × 6 (with no object, N × n).

        By default it is ½ (eᵀe + ėᵀė). A signal called `lyapunov` replaces it.
        """
        return 0.5 * (np.square(error).sum(axis=1) + np.square(error_rate).sum(axis=1))


def sends(law: Any) -> str:
    """What a class of laws commands: "torques", "set-points", or "either", which is what each actuator takes."""
    for name, kind in _IN_PLACE_OF_TORQUE.items():
        if law.torque is getattr(law, name, None):
            return kind
    return "torques"


def gives_commands(law: type[Controller]) -> bool:
    """False if it only stands in for a loop outside the simulator."""
    return not law._stands_in  # noqa: SLF001


def is_built_in(law: type) -> bool:
    return law.__module__.startswith("coop.")


def pose_error(
    desired_position: np.ndarray, desired_rotation: np.ndarray, position: np.ndarray, rotation: np.ndarray
) -> np.ndarray:
    """Desired − actual in world axes, 6: `desired_position` − `position`, and then log(R_d Rᵀ).

    R_d is `desired_rotation` and R is `rotation`, both 3 × 3.
    """
    return np.concatenate([desired_position - position, pin.log3(desired_rotation @ rotation.T)])


def _kind_of_gain(hint: Any) -> str | None:
    """Of an annotation, or of any member of a union."""
    marks = [mark for member in (hint, *typing.get_args(hint)) for mark in getattr(member, "__metadata__", ())]
    return next((mark for mark in marks if mark in ("gain", "joint gain")), None)


@functools.lru_cache(maxsize=64)
def parameter_model(law: type) -> tuple[type[BaseModel], dict[str, str]]:
    """The parameters of a law or an effect as a Pydantic model, and the kind of each that is a gain."""
    try:
        hints = typing.get_type_hints(law, include_extras=True)
    except NameError as error:
        raise InputError(f"the annotations of {law.__name__} cannot be read: {error}") from None
    fields: dict[str, Any] = {}
    for name in dict.fromkeys(name for cls in reversed(law.__mro__) for name in vars(cls)):
        default = inspect.getattr_static(law, name)
        hint = hints.get(name)
        is_reserved = hasattr(Controller, name) if issubclass(law, Controller) else name == "signals"
        if name.startswith("_") or is_reserved or typing.get_origin(hint) is ClassVar:
            continue
        if default is not None and not isinstance(default, int | float | str | list | tuple | np.ndarray | np.generic):
            continue
        if hint is None or np.ndarray in (hint, *typing.get_args(hint)) or isinstance(default, tuple):
            hint = type(default) if isinstance(default, bool | str) else Any if default is None else _Numbers
        fields[name] = (hint, plain(default))
    gains = {name: kind for name in fields if (kind := _kind_of_gain(hints.get(name)))}
    return create_model("Parameters", __base__=Section, **fields), gains


def parameter_names(law: type) -> frozenset[str]:
    return frozenset(parameter_model(law)[0].model_fields)


def set_parameters(instance: Any, parameters: dict[str, Any]) -> None:
    """Of a law or an effect. Their values are checked when it is given to a scenario."""
    for name, value in parameters.items():
        known = parameter_names(type(instance))
        if name not in known:
            raise InputError(f"{type(instance).__name__} has no parameter {name!r}; {choices(name, sorted(known))}")
        setattr(instance, name, value)


def read_parameters(
    law: type[Controller], given: dict[str, Any], optional: frozenset[str], common: type[BaseModel]
) -> dict[str, Any]:
    """The law's parameters, checked, with its defaults filled in. `common` has the keys that every law has."""
    model, _ = parameter_model(typing.cast(type, law))
    for name in model.model_fields.keys() & common.model_fields.keys():
        raise InputError(f"{law.__name__}.{name}: every controller has the key {name}; give it another name")
    given = {key: value for key, value in given.items() if key in model.model_fields or key not in optional}
    return validate(model, given, "controller", also=common).model_dump()


def gain_matrix(name: str, value: Any, size: int, repeats: int = 1) -> np.ndarray:
    """A gain as a size × size matrix. With `repeats`, a gain for one robot serves each of that many."""
    array = np.array(value, float)
    if array.ndim == 0:
        return np.diag(np.full(size, array))
    array = np.diag(array) if array.ndim == 1 else array
    if array.shape == (size, size):
        return array
    if array.shape == (size / repeats,) * 2:
        return np.kron(np.eye(repeats), array)
    raise InputError(f"controller.{name} = {value}: needs one number, {size} numbers, or a {size} × {size} matrix")


def instantiate(
    law: type[Controller], parameters: dict[str, Any], coordinates: int, robots: int, has_object: bool
) -> Controller:
    """For so many `coordinates` of so many `robots`. With no object, every gain is one of the joints."""
    try:
        controller = law()
        gains = parameter_model(typing.cast(type, law))[1]
    except TypeError as error:
        raise InputError(f"controller.type: {law.__name__} cannot be made without arguments: {error}") from None
    for name, value in parameters.items():
        if name in gains and value is not None:
            is_of_object = has_object and gains[name] == "gain"
            value = gain_matrix(name, value, 6) if is_of_object else gain_matrix(name, value, coordinates, robots)
        elif isinstance(value, list) and not any(isinstance(item, str) for item in value):
            value = np.array(value, float)
        setattr(controller, name, value)
    return controller
