"""Model predictive control of the team's place on the floor, above the whole-body QP.

A detour uses up to 90 % of a base's limits, and 60 % of the acceleration if a base is differential. Where a base has no
limit, it adds up to 1 m/s and 1 m/s² to the reference's largest. A differential base follows a sideways offset only as
it drives. This file uses only what any controller can, so it is an example to copy.
"""

import math
import time
from typing import Annotated, ClassVar

import numpy as np
from pydantic import Field

from coop.control.interface import Controller, Gain, pose_error
from coop.control.laws.barrier import refuse_contact
from coop.control.laws.inertia import require_object
from coop.control.laws.mpc_forecast import ASSUMED_ACCELERATION, LIMIT_SHARE, Anchor, Forecast, base_limits
from coop.control.laws.mpc_problem import Detour, DetourProblem, RatedDetour
from coop.control.laws.qp import WholeBodyQP
from coop.control.observation import Observation
from coop.errors import InputError
from coop.formats.validation import NotNegative, Positive

MOST_STEPS = 100
SAME_TIME = 1e-9  # s
SEARCH_GROWTH = 1.5  # times. A way round is looked for again when the cost has grown so much, or else ...
SEARCH_INTERVAL = 5.0  # ... after so many seconds
BETTER = 0.9  # of the present detour's cost, below which another takes its place
BERTH = 1.0  # m, which a search for a way round adds to the team's width
BRAKING_RATE = 5.0  # 1/s, at which the last of the speed dies away


class MPC(Controller):
    """Looks ahead, and steers the whole team round fixed and moving obstacles within its limits.

    Every `period` it plans an offset δ(t) in x and y from the reference, for the `horizon`: the least one that keeps
    the bases' speeds and accelerations within their limits, and the object and every link a `clearance` from each
    obstacle. At each control instant, `qp` follows the shifted reference within all the limits of joints and bases:

        ë + δ̈ = −(I + K_d K_p) (e + δ) − (K_p + K_d) (ė + δ̇)

    Each plan starts from the last one's δ and δ̇, and predicts from the measured poses. If no plan is free of
    collisions, or the solver fails, the team brakes until one is. It knows the obstacles' future, and finds only local
    optima. The object's height and orientation are the reference's. Every base must be mobile.
    """

    reads_wrench = False
    remembers: ClassVar = True
    usual_rate: ClassVar = 100.0  # Hz
    usual_max_error: ClassVar = 10.0  # m: a detour is no divergence
    signals = ("solve_time", "failed_solves", "predicted_path")
    metrics: ClassVar = {"failed_solves": "final"}
    alarms: ClassVar = {"failed_solves": "mpc found no motion that is free of collisions, and braked"}

    kp: Gain = 10.0
    kd: Gain = 10.0
    horizon: Positive = 5.0
    period: Positive = 0.2
    clearance: NotNegative = 0.2
    return_rate: Annotated[float, Field(ge=0.1, le=100)] = 2.5

    def setup(self, s: Observation) -> None:
        require_object(s, "mpc")
        refuse_contact(s, "mpc")
        for robot in s.team.robots:
            if not robot.mobile:
                raise InputError(f'mpc moves the whole team, but the base.type of {robot.name} is "fixed"; use qp')
        self.steps = round(self.horizon / self.period)
        if not 2 <= self.steps <= MOST_STEPS:
            raise InputError(f"controller.horizon = {self.horizon:g}: must be 2 to {MOST_STEPS} of controller.period")
        self.tracker = WholeBodyQP()
        self.tracker.kp = self.kp
        self.tracker.kd = self.kd
        self.tracker.setup(s)
        self.speed_limits, self.acceleration_limits = base_limits(s)
        self.detour: Detour | None = None  # none at the start, and while it brakes
        self.held_pose = (s.position, s.rotation)
        self.next_solve = -math.inf
        self.next_search = (-math.inf, 0.0)  # the time and the cost, of which either starts it
        self.sides: list[int] = []  # on which it has still to look, one in each solve
        self.failed_solves = 0

    def torque(self, s: Observation) -> np.ndarray:
        if s.t >= self.next_solve - SAME_TIME:
            began = time.thread_time()
            self.plan(s)
            self.solve_time = time.thread_time() - began
        acceleration = self.braking(s) if self.detour is None else self.following(s, self.detour)
        return self.tracker.torque_for(s, acceleration)

    def following(self, s: Observation, detour: Detour) -> np.ndarray:
        """The object's ν̇."""
        offset, rate, acceleration = (np.concatenate([planar, np.zeros(4)]) for planar in detour.at(s.t))
        feedback = self.tracker.stiffness @ (s.error + offset) + self.tracker.damping @ (s.error_rate + rate)
        return s.acceleration_for(-feedback - acceleration)

    def braking(self, s: Observation) -> np.ndarray:
        """The ν̇ that stops the object, and holds its height and orientation."""
        acceleration = self.tracker.stiffness @ pose_error(*self.held_pose, s.position, s.rotation)
        acceleration -= self.tracker.damping @ s.twist
        hardest = LIMIT_SHARE * self.acceleration_limits.min()
        if hardest == math.inf:
            hardest = ASSUMED_ACCELERATION
        velocity = s.twist[:2]
        acceleration[:2] = -velocity / max(math.hypot(*velocity) / hardest, 1 / BRAKING_RATE)
        return acceleration

    def plan(self, s: Observation) -> None:
        """Set `detour` and the signals."""
        times = s.t + self.period * np.arange(self.steps + 1)
        if self.detour is None:
            offset = -s.error[:2]
            rate = -s.error_rate[:2]
        else:
            offset, rate, _ = self.detour.at(s.t)
            self.held_pose = (s.position, s.rotation)
        if self.detour is None or self.anchor.is_left(s):
            self.anchor: Anchor = Anchor(s.t, s.q, s.position, s.rotation, offset)
        forecast = Forecast(s, times, self.anchor)
        problem = DetourProblem(
            start=s.t,
            step=self.period,
            offset=offset,
            rate=rate,
            return_rate=self.return_rate,
            spare_speed=forecast.spare_speed(self.speed_limits),
            spare_acceleration=forecast.spare_acceleration(self.acceleration_limits),
            clearance=self.clearance,
            planes_at=forecast.planes,
        )
        best = problem.ignoring_obstacles()
        if best is not None and len(best.planes.steps):
            best = self._avoid(problem, forecast, times, best)
        else:
            self.next_search = (-math.inf, 0.0)
        if best is None or best.collides:
            self.detour = None
            self.failed_solves += 1
            self.predicted_path = forecast.path(forecast.standing())
        else:
            self.detour = best.detour
            self.predicted_path = forecast.path(best.detour.offsets)
        self.next_solve = s.t + self.period

    def _avoid(self, problem: DetourProblem, forecast: Forecast, times: np.ndarray, direct: RatedDetour) -> RatedDetour:
        """The last detour, improved; or a better one on another side of what the `direct` one meets first."""
        guess = forecast.standing() if self.detour is None else np.array([self.detour.at(t)[0] for t in times])
        best = problem.from_guess(guess)
        if best is None:
            best = direct
        search_time, search_cost = self.next_search
        is_about_to_brake = best.collides and self.detour is not None
        if is_about_to_brake or (not self.sides and (times[0] >= search_time or best.cost > search_cost)):
            self.sides = [1, -1]
            self.next_search = (times[0] + SEARCH_INTERVAL, SEARCH_GROWTH * best.cost)
        x, y = direct.planes.normal[0]
        heading = math.atan2(y, x)
        aside = (forecast.width + BERTH) * np.array([-math.sin(heading), math.cos(heading)])
        while self.sides:
            wide = problem.from_guess(guess, target=self.sides.pop() * aside)
            other = None if wide is None else problem.from_guess(wide.detour.offsets)
            if other is not None and (other.collides, other.cost) < (best.collides, BETTER * best.cost):
                best = other
            if not best.collides:
                break
        return best
