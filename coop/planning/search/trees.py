"""OMPL's RRT-Connect over some of a SearchSpace's coordinates. Nothing else imports OMPL."""

from collections.abc import Callable
from typing import Any

import numpy as np

from coop.errors import missing_extra
from coop.planning.search.space import SearchSpace, States
from coop.planning.search.stages import Stage

try:
    from ompl import base, geometric, util
except ImportError:
    raise missing_extra("a search", "OMPL", "plan") from None

RANGE = 1.5  # m: the longest edge,
RANGE_SHARE = 0.2  # unless that is more than this share of the box's diagonal
LAYER_SPACING = 0.3  # m: the length of each layer on OMPL's last axis
APART = 1e-9  # m on that axis between the roots, so that two at one place are told apart


class _StateMap:
    """From OMPL's states to a SearchSpace's. OMPL's have the axes of the stage's box, and then the layer's.

    `reached` has the states that are joined to a start.
    """

    def __init__(self, space: SearchSpace, stage: Stage) -> None:
        self.space = space
        self.layers = stage.layers
        self.box = stage.box
        self.size = len(stage.box.low) + 1
        self.known: dict[tuple[float, ...], np.ndarray] = {}
        self.verdicts: dict[bytes, bool] = {}
        self.reached: dict[bytes, np.ndarray] = {}

    def write(self, state: Any, x: np.ndarray, layer: int) -> Any:
        values = [*self.box.point(x).tolist(), (layer + 0.5) * LAYER_SPACING + APART * len(self.known)]
        state[0 : self.size] = values
        self.known[tuple(values)] = x
        return state

    def read(self, state: Any) -> np.ndarray:
        values = tuple(state[0 : self.size])
        if values not in self.known:
            self.known[values] = self._sample(values)
        return self.known[values]

    def _sample(self, values: tuple[float, ...]) -> np.ndarray:
        """Near a gap, it is of the first layer that is known to pass there, beginning with its own."""
        own = min(int(values[-1] / LAYER_SPACING), len(self.layers) - 1)
        snapped = []
        for layer in self.layers[own:] + self.layers[:own]:
            x = self.box.state(np.array(values[:-1]), layer.posture, layer.passages.across)
            x, passes = layer.passages.snap(x)
            if passes:
                return x
            snapped.append(x)
        return snapped[0]

    def is_free(self, state: Any) -> bool:
        x = self.read(state)
        if x.tobytes() not in self.verdicts:
            self.verdicts[x.tobytes()] = self.space.is_free(x)
        return self.verdicts[x.tobytes()]


class _MotionValidator(base.MotionValidator):
    states: _StateMap

    def checkMotion(self, first: Any, second: Any) -> bool:
        states = self.states
        a = states.read(first)
        b = states.read(second)
        if not (states.is_free(second) and states.space.connects(a, b)):
            return False
        if a.tobytes() in states.reached:
            states.reached[b.tobytes()] = b
        return True


def _box(low: list[float], high: list[float]) -> Any:
    bounds = base.RealVectorBounds(len(low))
    for k, (least, most) in enumerate(zip(low, high)):
        bounds.setLow(k, least)
        bounds.setHigh(k, most)
    box = base.RealVectorStateSpace(len(low))
    box.setBounds(bounds)
    return box


class Trees:
    """From the starts and from the goals, within a stage. They are kept from one `grow` to the next."""

    def __init__(self, space: SearchSpace, stage: Stage, starts: States, goals: States, seed: int) -> None:
        states = _StateMap(space, stage)
        self._states = states
        self.reached = states.reached
        self.reached.update((x.tobytes(), x) for x in starts)
        corners = [stage.box.low, stage.box.high, *map(stage.box.point, starts + goals)]
        box = _box([*np.min(corners, axis=0), 0.0], [*np.max(corners, axis=0), len(stage.layers) * LAYER_SPACING])
        util.setLogLevel(util.LOG_NONE)
        util.RNG.setSeed(seed)

        information = base.SpaceInformation(box)
        self._information = information
        information.setStateValidityChecker(states.is_free)
        motions = _MotionValidator(information)
        motions.states = states
        information.setMotionValidator(motions)
        information.setup()

        self._problem = base.ProblemDefinition(information)
        goal = base.GoalStates(information)
        for x in starts:
            self._problem.addStartState(states.write(information.allocState(), x, 0))
        for x in goals:
            goal.addState(states.write(information.allocState(), x, len(stage.layers) - 1))
        self._problem.setGoal(goal)

        self._planner = geometric.RRTConnect(information)
        self._planner.setRange(min(RANGE, RANGE_SHARE * box.getMaximumExtent()))
        self._planner.setProblemDefinition(self._problem)
        self._planner.setup()

    def grow(self, stop: Callable[[], bool]) -> list[np.ndarray] | None:
        self._problem.clearSolutionPaths()
        self._planner.solve(base.PlannerTerminationCondition(stop))
        if not self._problem.hasExactSolution():
            return None
        return [self._states.read(state) for state in self._problem.getSolutionPath().getStates()]
