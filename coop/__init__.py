"""A simulator for teams of mobile manipulators that carry one object together.

The names in `__all__` are the public API; everything else may change. Each is imported when it is first used.
"""

import importlib
from typing import TYPE_CHECKING, Any

__version__ = "0.1.0"

_HOMES = {
    "CoopError": "errors",
    "ControllerError": "errors",
    "InputError": "errors",
    "Scenario": "scenario.scenario",
    "load_scenario": "scenario.scenario",
    "Team": "team.team",
    "State": "team.parts",
    "Coupling": "team.coupling",
    "simulate": "simulation.simulate",
    "Result": "result",
    "Summary": "result",
    "load_result": "result",
    "sweep": "sweeps.sweep",
    "Sweep": "sweeps.table",
    "load_sweep": "sweeps.store",
    "stability": "analysis.stability",
    "Stability": "analysis.stability",
    "compare": "comparison",
    "Comparison": "comparison",
    "identify": "estimation.identify",
    "Identification": "estimation.identification",
    "Dynamics": "simulation.dynamics",
    "modes": "analysis.vibration",
    "Modes": "analysis.vibration",
    "Plant": "simulation.stepping",
    "Controller": "control.interface",
    "Gain": "control.interface",
    "pose_error": "control.interface",
    "Observation": "control.observation",
    "derive": "symbolic.derive",
    "lagrange": "symbolic.lagrange",
    "Equations": "symbolic.equations",
}
__all__ = list(_HOMES)

if TYPE_CHECKING:
    from coop.analysis.stability import Stability, stability
    from coop.analysis.vibration import Modes, modes
    from coop.comparison import Comparison, compare
    from coop.control.interface import Controller, Gain, pose_error
    from coop.control.observation import Observation
    from coop.errors import ControllerError, CoopError, InputError
    from coop.estimation.identification import Identification
    from coop.estimation.identify import identify
    from coop.result import Result, Summary, load_result
    from coop.scenario.scenario import Scenario, load_scenario
    from coop.simulation.dynamics import Dynamics
    from coop.simulation.simulate import simulate
    from coop.simulation.stepping import Plant
    from coop.sweeps.store import load_sweep
    from coop.sweeps.sweep import sweep
    from coop.sweeps.table import Sweep
    from coop.symbolic.derive import derive
    from coop.symbolic.equations import Equations
    from coop.symbolic.lagrange import lagrange
    from coop.team.coupling import Coupling
    from coop.team.parts import State
    from coop.team.team import Team


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'coop' has no attribute {name!r}")
    return getattr(importlib.import_module(f"coop.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
