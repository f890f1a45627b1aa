"""Arms that take hold and let go on command, and the load that then passes between them and a support."""

import dataclasses
import math
from typing import Any

import numpy as np

from coop.errors import InputError
from coop.model.contact.touch import object_pose
from coop.model.model import Model
from coop.model.motion.handling import (
    RESTING,
    SHORTEST_TRANSFER,
    SQUEEZE_OFF,
    TRANSFER,
    WEIGHT_ON_SUPPORT,
    Handling,
    Ramp,
)
from coop.model.parts import State, grasp_keys
from coop.simulation.records.grasping import MISSED
from coop.simulation.simulator import Simulator


def without_timetable(model: Model) -> Model:
    """No arm lets go by itself. One that takes hold late still starts off the object."""
    written = model.handling
    handling = Handling(written.starts.copy(), np.full(len(written.ends), math.inf), written.reaches)
    all_hold = (written.starts[written.starts < math.inf] == 0).all()
    picked = not all_hold and _is_resting(model, model.parameters.start)
    return dataclasses.replace(model, handling=dataclasses.replace(handling, picked=picked))


def _is_resting(model: Model, state: State) -> bool:
    if not model.touch.supports:
        return False
    X_WO = object_pose(state.position, state.rotation, model.bodies[0].centre)
    return bool(model.touch.gaps(X_WO).min() < RESTING)


class Grippers:
    """Of a Simulator at t = 0, whose Model is `without_timetable`. They write its Handling as the run goes."""

    def __init__(self, simulator: Simulator) -> None:
        self._simulator = simulator
        self._model = simulator.model
        self._handling = simulator.model.handling
        self._grasping = simulator.loop.grasping
        self._grasping.leave_to_commands()
        self._handling.starts[self._handling.starts > 0] = math.inf
        self._is_borne = not self._handling.picked  # by the arms
        self._plan_transfer()
        self.share_load()
        if self._handling.reaches:  # the sensors were set up for arms that hold
            simulator.x[simulator.loop.layout["sensors"]] = simulator.loop.wrench_at_rest()

    def _state(self) -> State:
        return self._simulator.loop.layout.unpack(self._simulator.x)

    def grip(self, i: int) -> None:
        """Raises InputError if grasp i cannot close now."""
        t = self._simulator.t
        record = self._simulator.loop.plant.grasps[i]
        if record.rows:
            return
        if record.ended_at < math.inf:
            raise InputError("this arm has let go, and an arm takes hold only once in a run")
        if not self._grasping.has_arrived(i, self._state()):
            raise InputError(f"the tool must be within {MISSED[0]:g} m and {MISSED[1]:g} rad of its grasp")
        self._handling.starts[i] = t
        self._switch(i, holding=True)

    def release(self, i: int) -> None:
        if not self._simulator.loop.plant.grasps[i].rows:
            return
        t = self._simulator.t
        self._handling.ends[i] = t
        self._switch(i, holding=False)
        if self._is_borne and _is_resting(self._model, self._state()):
            self._is_borne = False
            self._plan_transfer(
                Ramp(WEIGHT_ON_SUPPORT, t - SHORTEST_TRANSFER, t, 1.0), Ramp(SQUEEZE_OFF, t - SHORTEST_TRANSFER, t, 1.0)
            )

    def _switch(self, i: int, holding: bool) -> None:
        self._grasping.switch(i, holding, self._simulator.t, self._state())
        self._simulator.run.stale = True

    def share_load(self) -> None:
        """Tell the servo how much of the load to bear. It takes it up once every arm holds, or the object lifts off."""
        t = self._simulator.t
        loop = self._simulator.loop
        if not self._is_borne and self._is_picked_up():
            self._is_borne = True
            middle = t + TRANSFER / 2
            self._plan_transfer(Ramp(SQUEEZE_OFF, t, middle, 0.0), Ramp(WEIGHT_ON_SUPPORT, middle, t + TRANSFER, 0.0))
        times, values = self._transfer
        loop.context.helpers.supported = np.interp(t, times, values[:, WEIGHT_ON_SUPPORT])
        loop.context.helpers.relaxed = np.interp(t, times, values[:, SQUEEZE_OFF])

    def _is_picked_up(self) -> bool:
        holding = self._simulator.loop.observation.holding
        able = [grasp.rows > 0 for grasp in self._model.couplings]
        return bool(holding[able].all() or (holding.any() and not _is_resting(self._model, self._state())))

    def _plan_transfer(self, *ramps: Ramp) -> None:
        """They take the place of any ramp that is not yet over."""
        t = self._simulator.t
        self._handling.ramps[:] = [*(ramp for ramp in self._handling.ramps if ramp.end <= t), *ramps]
        self._transfer = self._handling.transfer([1.0] * len(self._handling.starts))

    def keys_as_run(self) -> dict[str, Any]:
        """The scenario's keys for the times at which the arms did take hold and let go."""
        scenario = self._model.team.scenario
        keys = grasp_keys(scenario)
        changes: dict[str, Any] = {}
        for grasp, start, end in zip(self._model.couplings, self._handling.starts, self._handling.ends):
            key = keys[grasp.name]
            if grasp.spec.time:
                changes[f"{key}.time"] = float(min(max(start, SHORTEST_TRANSFER), scenario.duration))
            if grasp.spec.retreat is not None:
                changes[f"{key}.retreat"] = None
            if end < math.inf:
                changes[f"{key}.release_time"] = float(max(end, start + 2 * SHORTEST_TRANSFER))
            elif grasp.spec.release_time is not None:
                changes[f"{key}.release_time"] = None
        return changes
