"""What a law is given. It is traced with the law, so it reaches the kernel only through `fill` and `invoke`."""

import math
from typing import TYPE_CHECKING

import numpy as np

from coop.control.believed_team import BelievedTeam
from coop.control.clearance import Clearances, GapFinder, Snapshot
from coop.control.nominal import NominalModel
from coop.control.preview import ReferenceAt
from coop.control.regressor import regressor_of
from coop.control.servos import Servos
from coop.control.state import FLAT, read_state, writable_rate
from coop.kernel.control import reference as kernel
from coop.kernel.control.context import Context
from coop.kernel.control.preview import Preview
from coop.kernel.control.regressor import Regressor
from coop.kernel.jit.record import Record, fill
from coop.kernel.jit.routine import invoke
from coop.kernel.math.polynomial import PiecewisePolynomial


def _or_measured(name: str, given: np.ndarray | None, measured: np.ndarray) -> np.ndarray:
    if given is None:
        return measured
    if np.shape(given) != measured.shape:
        raise ValueError(f"{name} needs the shape {measured.shape}, not {np.shape(given)}")
    return np.array(given, float)


class ReferenceView(Record):
    """The desired motion of the object's centre of mass, in world axes, and joints that carry it so."""

    record: kernel.Reference
    preview: Preview
    if TYPE_CHECKING:
        type: str  # the scenario's reference.type

    @property
    def position(self) -> np.ndarray:
        return np.array(self.record.desired.position)

    @property
    def rotation(self) -> np.ndarray:
        return np.array(self.record.desired.rotation, order="C")

    @property
    def twist(self) -> np.ndarray:
        return np.array(self.record.desired.twist)

    @property
    def acceleration(self) -> np.ndarray:
        return np.array(self.record.desired.acceleration)

    def joints(self) -> PiecewisePolynomial:
        """The kernel's record of `q`, `v` and `a`, at the present time."""
        carrying = self.record.carrying
        if not carrying.needed:
            return self.record.joints
        invoke(carrying.seek, carrying)
        return carrying.joints

    @property
    def q(self) -> np.ndarray:
        """Those of a `joints` reference or a plan. Under any other, those of an ideal team that carries the object."""
        return self.joints().value.copy()

    @property
    def v(self) -> np.ndarray:
        return self.joints().rate.copy()

    @property
    def a(self) -> np.ndarray:
        return self.joints().acceleration.copy()

    @property
    def posture(self) -> np.ndarray:
        """What the posture term pulls to: `q` under a `joints` reference or a plan, and otherwise the start pose."""
        return self.record.joints.value.copy()

    def at(self, t: float) -> ReferenceAt:
        """The desired motion at the time `t`, in seconds. Before 0 it is that at 0."""
        return ReferenceAt(self, t, slice(None))


class Observation(Record):
    """The time, the measured state, the reference and the controller's model, for n coordinates and l arms.

    Every array that it hands out is a copy, except `state_rate`. Twists are linear first and wrenches force first,
    in world axes. `team` is the Team that the controller believes in, with its names and limits.

    `reference` has the desired `position`, `rotation`, `twist` and `acceleration`, and the `q`, `v` and `a` of
    joints that carry the object so. Unless a plan or a `joints` reference gives those, they are the joints of an ideal
    team, and depend on the time alone. `reference.posture` is what the posture term pulls the arms to.

    `reference.at(t)` is the desired motion at another time. Before 0 it is that at 0. After the run's end a formula
    goes on, a `joints` reference coasts, and a path stays at its last pose. A law that calls it is not vectorised.

    `model` has the matrices of a Coupling, as the controller believes them.
    """

    context: Context
    reference: ReferenceView
    model: NominalModel
    servos: Servos
    regressors: list[Regressor]
    state_shape = FLAT
    if TYPE_CHECKING:
        team: BelievedTeam
        gap_finder: GapFinder
        inertial_parameter_names: list[str]

    @property
    def t(self) -> float:
        """The time, in seconds."""
        self.context.clock_read = True
        return self.context.t

    @property
    def q(self) -> np.ndarray:
        """The n measured coordinates: each robot's base, and then its joints."""
        return self.context.system.q.copy()

    @property
    def v(self) -> np.ndarray:
        """Their n rates."""
        return self.context.system.v.copy()

    @property
    def has_object(self) -> bool:
        """Whether the scenario has an object."""
        return self.context.system.has_object != 0

    @property
    def position(self) -> np.ndarray:
        """The 3 coordinates of the object's centre of mass."""
        return np.array(self.context.system.body.position)

    @property
    def rotation(self) -> np.ndarray:
        """3 × 3: from the object's axes to the world's."""
        return np.array(self.context.system.body.rotation, order="C")

    @property
    def twist(self) -> np.ndarray:
        """ν, 6: the velocity of its centre of mass, and its angular velocity."""
        return np.array(self.context.system.body.twist)

    @property
    def error(self) -> np.ndarray:
        """e: desired − actual position, then log(R_d Rᵀ). With no object, the n joint errors."""
        return self.context.error.copy()

    @property
    def error_rate(self) -> np.ndarray:
        """ė, the exact derivative of `error`."""
        return self.context.error_rate.copy()

    @property
    def holding(self) -> np.ndarray:
        """l booleans: which arms hold the object."""
        return np.array([grasp.rows > 0 for grasp in self.context.system.grasps], bool)

    @property
    def supported(self) -> float:
        """The fraction of the object's load that `share` leaves to the floor or a table: 1 before it is picked up."""
        return self.context.helpers.supported

    @property
    def wrench(self) -> np.ndarray:
        """l × 6: the grasp wrenches on the object, as the first-order sensors read them."""
        return self.context.measured_wrench.copy().reshape(-1, 6)

    @property
    def modes(self) -> np.ndarray:
        """The modal coordinates of any flexible links, in the order of `team.mode_names`. `model` is the rigid one."""
        return self.context.modes.copy()

    @property
    def mode_rates(self) -> np.ndarray:
        """The rates of `modes`."""
        return self.context.mode_rates.copy()

    @property
    def state(self) -> np.ndarray:
        """The law's own state, in the shape that `setup` returned. Read-only: it changes through `state_rate`."""
        return read_state(self.context.state, self)

    @property
    def state_rate(self) -> np.ndarray:
        """Write the derivative of `state` into this: `s.state_rate[:] = ...`."""
        return writable_rate(self.context.state_rate, self)

    @state_rate.setter
    def state_rate(self, value: np.ndarray) -> None:
        self.state_rate[:] = value

    def clearance(
        self,
        t: float | None = None,
        q: np.ndarray | None = None,
        position: np.ndarray | None = None,
        rotation: np.ndarray | None = None,
        *,
        links: bool = False,
        within: float = math.inf,
    ) -> Clearances:
        """The distances from the object, and then from each base, to each obstacle. A law that asks runs as Python.

        Args:
            t: The time at which the obstacles are taken, in s. Like the next three, it is by default the present one.
            q: The n coordinates of the robots.
            position: Of the object's centre of mass, 3.
            rotation: Of the object, 3 × 3.
            links: Whether each solid of each robot has rows, in the place of its base alone.
            within: Rows whose distance is not below this, in m, are left out, which is quicker.

        Returns:
            The Clearances: `names`, `distance`, `normal`, `gradient`, `rate` and more. A mesh of the team counts as its
            convex hull.

        Raises:
            ValueError: An argument has another shape.
        """
        t = self.context.t if t is None else float(t)
        q = _or_measured("q", q, self.q)
        X_WC = np.eye(4)
        X_WC[:3, 3] = _or_measured("position", position, self.position)
        X_WC[:3, :3] = _or_measured("rotation", rotation, self.rotation)
        gaps = self.gap_finder.gaps(t, q, X_WC, links, within)
        return Clearances(gaps, self.team, Snapshot(t, q, self.v, X_WC[:3, 3], self.twist))

    @property
    def inertial_parameters(self) -> np.ndarray:
        """θ of `regressor`, p: the robots' as the controller believes them. `inertial_parameter_names` names them.

        Each robot has ten for each moving link, a mobile base first. They are in Pinocchio's order, about the joint's
        frame: m, m c_x, m c_y, m c_z, I_xx, I_xy, I_yy, I_xz, I_yz, I_zz. Then come the nonzero rotor terms of M, and
        the scale of any built-in gravity compensation. There are none for damping, friction or the object.
        """
        return np.concatenate([robot.parameters for robot in self.regressors])

    def regressor(self, v_r: np.ndarray, a_r: np.ndarray) -> np.ndarray:
        """Y, n × p, with Y θ = M̄ a_r + C̄ v_r + Ḡ at the measured q and v, for `v_r` and `a_r` (each n)."""
        return regressor_of(self.regressors, v_r, a_r)

    def acceleration_for(self, error_acceleration: np.ndarray) -> np.ndarray:
        """The object's acceleration ν̇ (6) under which ë is `error_acceleration` (6), exactly, at any angle.

        With no object both have n entries, and it is the q̈.
        """
        helpers = self.context.helpers
        fill(helpers, "acceleration", error_acceleration)
        invoke(helpers.accelerate, helpers)
        return helpers.acceleration.copy()

    def resolve(self, acceleration: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The nearest ν̇ (6) to `acceleration` that the team can give, and the q̈ (n) that gives it and keeps
        posture.
        """
        helpers = self.context.helpers
        if not helpers.system.has_object:
            raise ValueError("there is no object, and so nothing to resolve")
        fill(helpers, "acceleration", acceleration)
        invoke(helpers.resolve, helpers)
        return helpers.acceleration.copy(), helpers.joint_acceleration.copy()

    def object_wrench(self, acceleration: np.ndarray) -> np.ndarray:
        """M_t ν̇ + C_t ν + G_t: the wrench (6) that the object needs for the `acceleration` ν̇ (6)."""
        helpers = self.context.helpers
        if not helpers.system.has_object:
            raise ValueError("there is no object, and so no wrench on it")
        fill(helpers, "acceleration", acceleration)
        invoke(helpers.newton_euler, helpers)
        return helpers.object_wrench.copy()

    def share(self, wrench: np.ndarray) -> np.ndarray:
        """l × 6 grasp wrenches that add up to `wrench`, by the scenario's sharing, with its commanded squeeze.

        While the object is picked up or put down, they add up to the part that is not `supported`.
        """
        helpers = self.context.helpers
        fill(helpers, "object_wrench", wrench)
        invoke(helpers.share, helpers)
        return helpers.grasp_wrench.copy().reshape(-1, 6)

    def internal(self, grasp_wrench: np.ndarray) -> np.ndarray:
        """l × 6: F − S Aᵀ F, the part of `grasp_wrench` (l × 6) that the scenario's sharing would not ask for."""
        helpers = self.context.helpers
        fill(helpers, "grasp_wrench", grasp_wrench)
        invoke(helpers.internal_part, helpers)
        return helpers.grasp_wrench.copy().reshape(-1, 6)

    def tool_errors(self) -> tuple[np.ndarray, np.ndarray]:
        """Each l × 6: the pose and twist errors of each tool from its grasp frame on the desired object."""
        helpers = self.context.helpers
        invoke(helpers.compare_tools, helpers)
        return helpers.tool_error.copy().reshape(-1, 6), helpers.tool_error_rate.copy().reshape(-1, 6)

    def tool_torque(self, feedback: np.ndarray) -> np.ndarray:
        """Computed torque robot by robot, with nothing measured but that robot's own q and v.

        Each tool gets its desired acceleration plus its row of `feedback` (l × 6), and its share of the wrench that
        the object needs along the reference.
        """
        helpers = self.context.helpers
        fill(helpers, "tool_feedback", feedback)
        invoke(helpers.drive_tools, helpers)
        return helpers.torque.copy()

    def inverse_dynamics(self, joint_acceleration: np.ndarray, grasp_wrench: np.ndarray) -> np.ndarray:
        """The n torques M̄ q̈ + C̄ q̇ + D̄ q̇ + Ḡ + Jᵀ F, for `joint_acceleration` (n) and `grasp_wrench` (l × 6)."""
        helpers = self.context.helpers
        fill(helpers, "joint_acceleration", joint_acceleration)
        fill(helpers, "grasp_wrench", grasp_wrench)
        invoke(helpers.inverse_dynamics, helpers)
        return helpers.torque.copy()

    def computed_torque(self, acceleration: np.ndarray) -> np.ndarray:
        """The n torques for the object's `acceleration` (6): resolve, object_wrench, share and inverse_dynamics in
        turn.

        With no object, it takes the q̈.
        """
        helpers = self.context.helpers
        if helpers.system.has_object:
            fill(helpers, "acceleration", acceleration)
            invoke(helpers.resolve, helpers)
            invoke(helpers.newton_euler, helpers)
            invoke(helpers.share, helpers)
        else:
            fill(helpers, "joint_acceleration", acceleration)
        invoke(helpers.inverse_dynamics, helpers)
        return helpers.torque.copy()
