"""What an Agent is given. It is traced with the agent, as an Observation is with a law."""

import math
from typing import TYPE_CHECKING

import numpy as np

from coop.control.observation import ReferenceView
from coop.control.preview import ReferenceAt
from coop.control.regressor import regressor_of
from coop.control.servos import Servos
from coop.control.state import FLAT, read_state, writable_rate
from coop.kernel.control.context import Context
from coop.kernel.control.node import MOTION, UNKNOWN, Node
from coop.kernel.control.regressor import Regressor
from coop.kernel.dynamics.system import Member
from coop.kernel.jit.record import Floats, Index, Record, fill
from coop.kernel.jit.routine import invoke


class AgentReference(Record):
    """The desired motion of the object's centre of mass, in world axes, and its own joints as they carry it so."""

    _whole: ReferenceView  # the team's
    _motion: Floats
    _first: Index
    _last: Index

    @property
    def motion(self) -> np.ndarray:
        """24 numbers, as `aim` takes them: the position, the rotation's rows, the twist and the acceleration."""
        return self._motion.copy()

    @property
    def position(self) -> np.ndarray:
        return self._motion[:3].copy()

    @property
    def rotation(self) -> np.ndarray:
        return self._motion[3:12].copy().reshape(3, 3)

    @property
    def twist(self) -> np.ndarray:
        return self._motion[12:18].copy()

    @property
    def acceleration(self) -> np.ndarray:
        return self._motion[18:].copy()

    @property
    def q(self) -> np.ndarray:
        return self._whole.joints().value[self._first : self._last].copy()

    @property
    def v(self) -> np.ndarray:
        return self._whole.joints().rate[self._first : self._last].copy()

    @property
    def a(self) -> np.ndarray:
        return self._whole.joints().acceleration[self._first : self._last].copy()

    @property
    def posture(self) -> np.ndarray:
        return self._whole.posture[self._first : self._last].copy()

    def at(self, t: float) -> ReferenceAt:
        """The desired motion at the time `t`, in seconds. Before 0 it is that at 0."""
        return ReferenceAt(self._whole, t, slice(self._first, self._last))


class AgentView(Record):
    """One robot's sensors, model and messages, for its n coordinates and g arms.

    Every array that it hands out is a copy, except `state_rate`. It also has the robot's `name`, its
    `joint_names` and the names of the `neighbours` that it hears.
    """

    _node: Node
    _context: Context  # the team's, for its clock
    _member: Member
    _reference: AgentReference
    _regressor: Regressor
    _servos: Servos
    _start: Floats
    _wrench: Floats
    _first: Index  # of its coordinates, among the team's
    _last: Index
    _tool_error: Floats  # its own parts of the helpers', so that one trace serves every robot of a kind
    _tool_error_rate: Floats
    _torque: Floats
    state_shape = FLAT
    if TYPE_CHECKING:
        name: str
        joint_names: list[str]
        neighbours: list[str]

    @property
    def t(self) -> float:
        """The robots' clocks agree."""
        self._context.clock_read = True
        return self._context.t

    @property
    def number(self) -> int:
        """The robot's place in the scenario."""
        return self._node.number

    @property
    def q(self) -> np.ndarray:
        """Its n measured coordinates."""
        return self._member.robot.q.copy()

    @property
    def v(self) -> np.ndarray:
        """Their n rates."""
        return self._member.robot.v.copy()

    @property
    def motor_q(self) -> np.ndarray:
        """q, but on the motor's side of each elastic joint."""
        return self._servos.motor_q[self._first : self._last].copy()

    @property
    def motor_v(self) -> np.ndarray:
        """The rates of `motor_q`."""
        return self._servos.motor_v[self._first : self._last].copy()

    @property
    def has_object(self) -> bool:
        """Whether the scenario has an object."""
        return self._node.helpers.system.has_object != 0

    @property
    def wrench(self) -> np.ndarray:
        """g × 6: the wrenches that its arms put on the object, as its sensors read them."""
        return self._wrench.copy().reshape(-1, 6)

    @property
    def state(self) -> np.ndarray:
        """This robot's own state, in the shape that `setup` returned. Read-only: it changes through `state_rate`."""
        return read_state(self._node.state, self)

    @property
    def state_rate(self) -> np.ndarray:
        """Write the derivative of `state` into this: `s.state_rate[:] = ...`."""
        return writable_rate(self._node.state_rate, self)

    @state_rate.setter
    def state_rate(self, value: np.ndarray) -> None:
        self.state_rate[:] = value

    # The reference and the messages

    @property
    def informed(self) -> bool:
        """Whether this robot is told the reference."""
        return self._node.informed != 0

    @property
    def reference(self) -> AgentReference:
        """The desired motion. Reading it is an error unless the robot is `informed`.

        It has the object's `position`, `rotation`, `twist` and `acceleration`, which `motion` packs into 24 numbers,
        and this robot's `q`, `v`, `a` and `posture`.
        """
        if not self._node.informed:
            raise ValueError("this robot is not in network.informed, and cannot see the reference; test s.informed")
        return self._reference

    @property
    def start(self) -> np.ndarray:
        """The object's motion at t = 0, with no acceleration, as `aim` takes it. Every robot knows this."""
        return self._start.copy()

    @property
    def senders(self) -> np.ndarray:
        """The numbers of the neighbours from which a message has come so far."""
        return self._node.neighbours[self._node.heard > 0]

    @property
    def messages(self) -> np.ndarray:
        """A row for each of the `senders`: the last message that has come from it."""
        size = 1 if self._node.size == UNKNOWN else self._node.size  # one column broadcasts with any message
        return self._node.inbox[self._node.heard > 0][:, :size]

    @property
    def ages(self) -> np.ndarray:
        """How long ago each of the `messages` was composed."""
        return self.t - self._node.sent_at[self._node.heard > 0]

    @property
    def echo(self) -> np.ndarray:
        """This robot's own message, delayed by the network's latency and never lost. Empty at the start."""
        return self._node.echo[: self._node.size * self._node.echoed].copy()

    @property
    def last_sent(self) -> np.ndarray:
        """The last message that it has sent. It is empty until the first, and always on an ideal network."""
        return self._node.outbox[: self._node.size * self._node.has_sent].copy()

    @property
    def since_sent(self) -> float:
        """How long ago that was sent. It is infinite while `last_sent` is empty."""
        return self.t - self._node.outbox_at if self._node.has_sent else math.inf

    # Its model of itself

    @property
    def mass_matrix(self) -> np.ndarray:
        """M, n × n."""
        return self._member.robot.mass_matrix.copy()

    @property
    def bias(self) -> np.ndarray:
        """C q̇ + D q̇ + G, with D its joints' damping."""
        return self._member.robot.bias.copy()

    @property
    def inertial_parameters(self) -> np.ndarray:
        """θ of `regressor`, p: this robot's, as it believes them."""
        return self._regressor.parameters.copy()

    def regressor(self, v_r: np.ndarray, a_r: np.ndarray) -> np.ndarray:
        """Y, n × p, with Y θ = M a_r + C v_r + G at its measured q and v, for `v_r` and `a_r` (each n)."""
        return regressor_of([self._regressor], v_r, a_r)

    def tool_pose(self, arm: int = 0) -> tuple[np.ndarray, np.ndarray]:
        """The position (3) and the rotation (3 × 3) of the tool of its arm number `arm`."""
        tool = self._member.robot.tools[arm]
        return np.array(tool.position), np.array(tool.rotation, order="C")

    def jacobian(self, arm: int = 0) -> np.ndarray:
        """6 × n, of the tool of its arm number `arm`."""
        return self._member.robot.tools[arm].jacobian.T.copy()

    def aim(self, motion: np.ndarray, ahead: float = 0.0) -> None:
        """Take `motion`, carried on for the time `ahead`, for the object's desired motion until this call ends.

        `motion` is laid out as `start` is. Before this call an informed robot aims at the reference, and any
        other coasts on from `start`.
        """
        if np.size(motion) != MOTION:
            raise ValueError(f"expected {MOTION} numbers, not {np.size(motion)}")
        self._node.aimed[:] = np.append(motion, ahead)

    def tool_errors(self) -> tuple[np.ndarray, np.ndarray]:
        """Each g × 6: the pose and twist errors of its tools from their grasp frames on the object that it aims at."""
        helpers = self._node.helpers
        invoke(self._node.aim, self._node)
        invoke(helpers.compare_tools, helpers)
        return self._tool_error.copy().reshape(-1, 6), self._tool_error_rate.copy().reshape(-1, 6)

    def tool_torque(self, feedback: np.ndarray) -> np.ndarray:
        """Computed torque: each tool gets the acceleration of that object plus its row of `feedback` (g × 6), and its
        share of the wrench that the object needs. The joints that are left keep to their start."""
        helpers = self._node.helpers
        if not helpers.system.has_object:
            raise ValueError("there is no object, and so nothing to carry")
        fill(helpers, "tool_feedback", feedback)
        invoke(self._node.aim, self._node)
        invoke(helpers.drive_tools, helpers)
        return self._torque.copy()
