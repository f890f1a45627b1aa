"""The closed loop of a scenario: plant, sensors, controller and drives, wired into one differential equation."""

from typing import Any

import numpy as np
import pinocchio as pin

from coop.control import blame
from coop.control.binding import BoundLaw
from coop.control.interface import Controller, instantiate, read_parameters
from coop.control.model import Model
from coop.control.observation import Observation, Reference
from coop.control.registry import find_law
from coop.errors import InputError, located
from coop.kernel import belief as helpers
from coop.kernel import tools
from coop.kernel.actuation import HOLD_RATE, DelayLine, Drives
from coop.kernel.closed_loop import ClosedLoop, Sensors, derivative
from coop.kernel.compiler import Callback, invoke
from coop.kernel.matrices import Matrices, fill_matrices
from coop.kernel.plant import forward_dynamics
from coop.kernel.resolution import resolve
from coop.kernel.symmetric import Symmetric
from coop.kernel.world import INSTANT
from coop.scenario.scenario import Scenario
from coop.simulation import export
from coop.simulation.settling import settle
from coop.simulation.trajectory import build_trajectory, moving_start
from coop.team.coupling import Coupling
from coop.team.mistakes import likely_mistakes
from coop.team.parts import State
from coop.team.team import Team

STABILISATION = 10.0  # 1/s: the double pole with which a gap in a grasp closes
_TOOL_ARRAYS = ("tool_error", "tool_error_rate", "tool_feedback")
NO_LAW = Callback(lambda _: 1)


class Loop:
    """`x` is the start state, and `evaluate` the right-hand side. Noise and delay are off until a run adds them."""

    def __init__(self, scenario: Scenario, law: type[Controller] | None = None) -> None:
        self.scenario, self.team = scenario, Team(scenario)
        self.warnings = self.team.warnings
        with located(scenario._source):
            self.named_law = law is None
            optional = scenario._inherited if law is None else frozenset(scenario.controller.model_extra or ())
            law = law or find_law(scenario)
            self.parameters = read_parameters(law, scenario.controller, optional)
            self.trajectory = build_trajectory(self.team)
            self.warnings += likely_mistakes(self.team)
            start, exact = moving_start(self.team, self.trajectory)
            if not exact:
                self.warnings.append("the team cannot move at the reference's start velocity: it starts at the nearest")
            self._wire(law.reads_wrench and self.team.body is not None)
            self._set_state(np.r_[self.pack(self.bent(start)), self._wrench_at_rest()])
            self._attach(law)

    def _wire(self, sensing: bool) -> None:
        team, spec, n = self.team, self.scenario.plant, len(self.team.joint_names)
        self.believed = team.believed()
        self.plant = export.plant(team)
        self.plant.stabilisation = min(STABILISATION, 0.5 / (self.scenario.simulation.step or 1e-3))
        self.noisy = any(vars(spec.noise).values())
        first_mode = 2 * n + 13 * (team.body is not None)
        own_model = self.noisy or bool(team.mode_names) or self.believed.robots is not team.robots
        self.belief = self._make_belief(export.system(self.believed, None if own_model else self.plant))
        with located("plant"):
            viscous, coulomb = (
                np.concatenate([robot.per_joint(key, getattr(spec, key)) + robot.drives(key) for robot in team.robots])
                for key in ("viscous_friction", "coulomb_friction")
            )
        self.drives = Drives(
            demand=np.zeros(n),
            torque=np.zeros(n),
            limit=team.torque_limit,
            saturating=spec.saturation,
            viscous=viscous,
            coulomb=coulomb,
            slip_speed=spec.slip_speed,
            hold=np.zeros(n),
        )
        self.record = ClosedLoop(
            derivative=derivative,
            plant=self.plant,
            first_mode=first_mode,
            forward_dynamics=forward_dynamics,
            drives=self.drives,
            sensors=Sensors(start=first_mode + 2 * len(team.mode_names), bandwidth=sensing / spec.sensor_time_constant),
            belief=self.belief,
            own_model=own_model,
            law=NO_LAW,
            controlling=True,
            continuous=True,
            line=DelayLine(),
        )

    def _make_belief(self, model: Any) -> helpers.Belief:
        spec, n, l = self.scenario.controller, len(model.q), len(model.grasps)
        m = 6 if model.has_load else n
        return helpers.Belief(
            system=model,
            trajectory=self.trajectory,
            modes=self.plant.modes,
            mode_rates=self.plant.mode_rates,
            posture_kp=spec.posture_kp,
            posture_kd=spec.posture_kd,
            damping_threshold=spec.damping_threshold,
            squeeze=spec.squeeze,
            accelerate=helpers.accelerate,
            weigh=helpers.weigh,
            share=helpers.share,
            invert=helpers.invert,
            reaches=export.reaches(self.believed, model),
            freedom=Symmetric(),
            loose=np.zeros((6, 6)),
            object_wrench=np.zeros(6),
            **({"resolve": resolve} if model.has_load else {}),
            **{name: np.zeros(m) for name in ("error", "error_rate", "acceleration")},
            **{name: np.zeros(n) for name in ("command", "joint_acceleration", "torque")},
            **{name: np.zeros(6 * l) for name in ("measured_wrench", "grasp_wrench", *_TOOL_ARRAYS)},
            **{name: np.zeros(0) for name in ("state", "state_rate")},
        )

    def _make_observation(self) -> Observation:
        n, rows, team = len(self.plant.q), 6 * len(self.plant.grasps), self.believed
        shapes = {
            "mass_matrix": (n, n),
            "bias": n,
            "gravity": n,
            "jacobian": (rows, n),
            "jacobian_bias": rows,
            "grasp_matrix": (rows, 6),
            "grasp_bias": rows,
            "object_mass_matrix": (6, 6),
            "object_bias": 6,
        }
        arrays = {name: np.zeros(shape) for name, shape in shapes.items()}  # type: ignore[call-overload]
        model = Model(_matrices=Matrices(belief=self.belief, fill=fill_matrices, **arrays))
        s = Observation(_belief=self.belief)  # apart from the law's, so that no cycle keeps a finished run in memory
        vars(model)["_make_coupling"] = lambda: Coupling(
            team.robots, team.body, team.grasps, State(s.q, s.v, s.position, s.rotation, s.twist), list(s.holding)
        )
        observation = Observation(_belief=self.belief, reference=Reference(_trajectory=self.trajectory), model=model)
        observation.team = team
        return observation

    def _wrench_at_rest(self) -> np.ndarray:
        """What the sensors read at the start: the object's true weight, shared as the scenario says."""
        if not self.record.sensors.bandwidth:
            return np.zeros(0)
        self._set_state(np.r_[self.pack(self.team.start), np.zeros(6 * len(self.team.robots))])
        self.evaluate(0.0, self.x)
        truth = helpers.Belief(system=self.plant, object_wrench=self.team.coupling().object_gravity)
        truth.grasp_wrench = np.zeros(6 * len(self.team.robots))
        invoke(helpers.share, truth)
        return truth.grasp_wrench

    def _attach(self, law: type[Controller]) -> None:
        self.observation = self._make_observation()
        if not getattr(law, "_core_helpers_only", False):  # a run compiles only what its law can call
            self.belief.separate = helpers.separate
            self.belief.compare_tools, self.belief.drive_tools = tools.compare_tools, tools.drive_tools
        self.evaluate(0.0, self.x)
        by_joint = getattr(law, "_joint_gains", False) or self.team.body is None
        size, repeats = (len(self.plant.q), len(self.team.robots)) if by_joint else (6, 1)
        try:
            controller = instantiate(law, self.parameters, size, repeats)
        except TypeError as error:
            raise InputError(f"controller.type: {law.__name__} cannot be made without arguments: {error}") from None
        with blame.guard(controller, self.observation):
            state = controller.setup(self.observation)
            state = np.zeros(0) if state is None else np.array(state, float).ravel()
        self.belief.state, self.belief.state_rate = state.copy(), np.zeros(len(state))
        self._set_state(np.r_[self.x, state])
        self.law = BoundLaw(controller, self.observation)
        self.record.law, self.record.law_call = self.law.routine, self.law.record
        self.open = getattr(law, "_open_loop", False)

    def _set_state(self, x: np.ndarray) -> None:
        self.x, self.record.x, self.record.rate = x, x.copy(), np.zeros(len(x))

    def bent(self, state: State) -> State:
        """A state of the rigid team, with its beams as the scenario says that they start."""
        if not self.team.mode_names or self.scenario.plant.beams_start == "straight":
            return state
        settled = settle(self.team, state)
        if settled is None:
            self.warnings.append("the beams have no stable rest under their load, so they start straight")
        return settled or state

    def pack(self, state: State) -> np.ndarray:
        """The mechanical part of x."""
        modes = [part if len(part) else np.zeros(len(self.plant.modes)) for part in (state.modes, state.mode_rates)]
        body = [state.position, pin.Quaternion(state.rotation).coeffs(), state.twist] if self.plant.has_load else []
        return np.concatenate([state.q, state.v, *body, *modes])

    def unpack(self, x: np.ndarray) -> State:
        n, m, first = len(self.plant.q), len(self.plant.modes), self.record.first_mode
        q, v, body, modes, rates, _ = np.split(x.copy(), [n, 2 * n, first, first + m, first + 2 * m])
        if self.team.body is None:
            return State(q, v, modes=modes, mode_rates=rates)
        return State(q, v, body[:3], pin.Quaternion(body[3:7]).normalized().matrix(), body[7:], modes, rates)

    def evaluate(self, t: float, x: np.ndarray) -> np.ndarray:
        """ẋ. The kernel's records are left describing this instant."""
        self.record.t, self.record.x[:] = t, x
        if not invoke(derivative, self.record):
            self.law.raise_failure()
        return self.record.rate.copy()

    def event_times(self) -> list[float]:
        """When a push begins or ends, a robot lets go, or the reference's smoothness changes."""
        times: list[float | None] = [t for push in self.scenario.plant.pushes for t in (push.start, push.end)]
        times += [self.scenario.reference.until]
        times += [robot.grasp.release_time for robot in self.scenario.robots] + (self.scenario.reference.times or [])
        if self.scenario.reference.type == "table":
            times += self.trajectory.path.breaks[-2:].tolist()
        return sorted({t for t in times if t})

    def apply_events(self, t: float, x: np.ndarray) -> None:
        """Set the pushes and the grasps as they are from t on."""
        grasps = dict(zip((robot.name for robot in self.team.robots), self.plant.grasps))
        targets: dict[str, Any] = {"object": self.plant.load, **grasps}
        for push in self.scenario.plant.pushes:
            targets[push.on].push = 0.0
        for push in self.scenario.plant.pushes:
            if push.acts_at(t):
                targets[push.on].push += push.force + push.torque
        for i, (grasp, span) in enumerate(zip(self.team.grasps, self.team.slices)):
            if (
                grasp.spec.release_time is not None
                and grasp.spec.release_time <= t + INSTANT
                and self.plant.grasps[i].rows
            ):
                self.plant.grasps[i].rows = self.belief.system.grasps[i].rows = 0
                self.drives.hold[span] = x[span]
                base = slice(span.start, span.start + self.team.robots[i].arm.start)
                self.drives.hold[base] += self.unpack(x).v[base] / HOLD_RATE  # it brakes, and does not back up
