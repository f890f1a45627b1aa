"""What a law is given. Every property and helper here works both in Python and in a compiled law."""

from typing import TYPE_CHECKING

import numpy as np

from coop.control.model import Model
from coop.kernel.arrays import fill, to_array
from coop.kernel.belief import Belief
from coop.kernel.compiler import invoke
from coop.kernel.record import Record
from coop.kernel.reference import Trajectory

if TYPE_CHECKING:
    from coop.team.team import Team


class Reference(Record, shared=True):
    """The desired motion of the object's centre of mass, in world axes, and the nominal motion of the joints."""

    _trajectory: Trajectory

    @property
    def position(self) -> np.ndarray:
        return to_array(self._trajectory.desired.position)

    @property
    def rotation(self) -> np.ndarray:
        return to_array(self._trajectory.desired.rotation)

    @property
    def twist(self) -> np.ndarray:
        return to_array(self._trajectory.desired.twist)

    @property
    def acceleration(self) -> np.ndarray:
        return to_array(self._trajectory.desired.acceleration)

    @property
    def q(self) -> np.ndarray:
        """The `joints` reference; under any other, the start pose."""
        return self._trajectory.joints.value.copy()

    @property
    def v(self) -> np.ndarray:
        return self._trajectory.joints.rate.copy()

    @property
    def a(self) -> np.ndarray:
        return self._trajectory.joints.acceleration.copy()


class Observation(Record, shared=True):
    """The time, the measured state, the reference and the controller's model, for n coordinates and l robots.

    Every array that it hands out is a copy, except `state_rate`. Twists are linear first and wrenches force first,
    in world axes. In Python, `team` is the Team that the controller believes in, with its names and limits.
    """

    _belief: Belief
    reference: Reference
    model: Model
    if TYPE_CHECKING:
        team: Team

    @property
    def t(self) -> float:
        return self._belief.t

    @property
    def q(self) -> np.ndarray:
        return self._belief.system.q.copy()

    @property
    def v(self) -> np.ndarray:
        return self._belief.system.v.copy()

    @property
    def has_object(self) -> bool:
        return self._belief.system.has_load != 0

    @property
    def position(self) -> np.ndarray:
        """Of the object's centre of mass."""
        return to_array(self._belief.system.load.position)

    @property
    def rotation(self) -> np.ndarray:
        return to_array(self._belief.system.load.rotation)

    @property
    def twist(self) -> np.ndarray:
        return to_array(self._belief.system.load.twist)

    @property
    def error(self) -> np.ndarray:
        """e: desired − actual position, then log(R_d Rᵀ). With no object, the n joint errors."""
        return self._belief.error.copy()

    @property
    def error_rate(self) -> np.ndarray:
        """ė, the exact derivative of `error`."""
        return self._belief.error_rate.copy()

    @property
    def holding(self) -> np.ndarray:
        """l booleans: which robots hold the object."""
        grasps = self._belief.system.grasps
        holding = np.empty(len(grasps), np.bool_)
        for i in range(len(grasps)):
            holding[i] = grasps[i].rows > 0
        return holding

    @property
    def wrench(self) -> np.ndarray:
        """l × 6: the grasp wrenches on the object, as the first-order sensors read them."""
        return self._belief.measured_wrench.copy().reshape(-1, 6)

    @property
    def modes(self) -> np.ndarray:
        """The modal coordinates of any flexible links, in the order of `team.mode_names`. `model` is the rigid one."""
        return self._belief.modes.copy()

    @property
    def mode_rates(self) -> np.ndarray:
        return self._belief.mode_rates.copy()

    @property
    def state(self) -> np.ndarray:
        """The law's own state."""
        return self._belief.state.copy()

    @property
    def state_rate(self) -> np.ndarray:
        """Write the derivative of `state` into this: `s.state_rate[:] = ...`."""
        return self._belief.state_rate

    @state_rate.setter
    def state_rate(self, value: np.ndarray) -> None:
        self._belief.state_rate[:] = value

    def acceleration_for(self, error_acceleration: np.ndarray) -> np.ndarray:
        """The object acceleration ν̇ under which ë is as given, exactly, at any angle. With no object, the q̈."""
        belief = self._belief
        fill(belief.acceleration, error_acceleration)
        invoke(belief.accelerate, belief)
        return belief.acceleration.copy()

    def resolve(self, acceleration: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Redundancy resolution: the nearest ν̇ that the team can give, and the q̈ that gives it and keeps posture."""
        belief = self._belief
        if not belief.system.has_load:
            raise ValueError("there is no object, and so nothing to resolve")
        fill(belief.acceleration, acceleration)
        invoke(belief.resolve, belief)
        return belief.acceleration.copy(), belief.joint_acceleration.copy()

    def object_wrench(self, acceleration: np.ndarray) -> np.ndarray:
        """M_t ν̇ + C_t ν + G_t: the wrench that the object needs for an acceleration."""
        belief = self._belief
        if not belief.system.has_load:
            raise ValueError("there is no object, and so no wrench on it")
        fill(belief.acceleration, acceleration)
        invoke(belief.weigh, belief)
        return belief.object_wrench.copy()

    def share(self, wrench: np.ndarray) -> np.ndarray:
        """l × 6 grasp wrenches that add up to `wrench`, by the scenario's sharing, with its commanded squeeze."""
        belief = self._belief
        fill(belief.object_wrench, wrench)
        invoke(belief.share, belief)
        return belief.grasp_wrench.copy().reshape(-1, 6)

    def internal(self, grasp_wrench: np.ndarray) -> np.ndarray:
        """l × 6: F − S Aᵀ F, the part of some grasp wrenches that the scenario's sharing would not ask for."""
        belief = self._belief
        fill(belief.grasp_wrench, grasp_wrench)
        invoke(belief.separate, belief)
        return belief.grasp_wrench.copy().reshape(-1, 6)

    def tool_errors(self) -> tuple[np.ndarray, np.ndarray]:
        """Each l × 6: the pose and twist errors of each tool from its grasp frame on the desired object."""
        belief = self._belief
        invoke(belief.compare_tools, belief)
        return belief.tool_error.copy().reshape(-1, 6), belief.tool_error_rate.copy().reshape(-1, 6)

    def tool_torque(self, feedback: np.ndarray) -> np.ndarray:
        """Computed torque robot by robot, with nothing measured but that robot's own q and v.

        Each tool gets its desired acceleration plus its row of `feedback` (l × 6), and its share of the wrench that
        the object needs along the reference.
        """
        belief = self._belief
        fill(belief.tool_feedback, feedback)
        invoke(belief.drive_tools, belief)
        return belief.torque.copy()

    def inverse_dynamics(self, joint_acceleration: np.ndarray, grasp_wrench: np.ndarray) -> np.ndarray:
        """M̄ q̈ + C̄ q̇ + Ḡ + Jᵀ F."""
        belief = self._belief
        fill(belief.joint_acceleration, joint_acceleration)
        fill(belief.grasp_wrench, grasp_wrench)
        invoke(belief.invert, belief)
        return belief.torque.copy()

    def computed_torque(self, acceleration: np.ndarray) -> np.ndarray:
        """The torque for a ν̇: resolve, object_wrench, share, inverse_dynamics. With no object, for a q̈."""
        belief = self._belief
        if belief.system.has_load:
            fill(belief.acceleration, acceleration)
            invoke(belief.resolve, belief)
            invoke(belief.weigh, belief)
            invoke(belief.share, belief)
        else:
            fill(belief.joint_acceleration, acceleration)
        invoke(belief.invert, belief)
        return belief.torque.copy()
