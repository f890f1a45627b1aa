"""The search for a sound start: near what was asked, and away from joint limits, singularities and collisions.

A start is sound if:

- no joint is within 0.02 rad or 5 mm of a limit;
- the smallest singular value of the robot's Jacobian is above 0.05, and that of the arms alone above 0.03;
- the robot does not touch itself, the floor, a robot already placed, or (except with its grippers) the object;
- no other solution has the base 0.25 m nearer to `base.pose`, where a radian of yaw counts as 0.5 m.
"""

import math

import numpy as np

from coop.model.assembly.inverse_kinematics import InverseKinematics
from coop.model.assembly.surroundings import StartSurroundings
from coop.robot.robot import RobotModel

# Distances from a joint's limit, in rad. A short range has its share of 2 rad of them
ON_LIMIT = 0.02  # nearer is a flaw
NEAR_LIMIT = 0.3  # nearer is to be avoided
SLIDE_SCALE = 0.25  # m for each rad of those, on a sliding joint
# Smallest singular values
SINGULAR = 0.05  # less is a flaw
NEAR_SINGULAR = 0.12  # less is to be avoided
ARM_ALONE = 0.6  # of those values, for an arm without the help of its base

# Costs, in metres of the base's move
TURN_COST = 0.5  # for each radian of yaw
JOINT_COST = 0.02  # for each radian from `q`
OFF_CENTRE_COST = 0.03  # for a joint at either end of its range
CLOSENESS_COST = 0.2
FLAW_COST = 10.0

# The search
GUESSES = 120
NARROW_GUESSES = 20  # over so many, they spread from what was asked to the joints' whole ranges
PLACED_EVERY = 8  # one guess in so many stands the base by its grasps, wherever it was asked to be
REFINEMENTS = 120
LARGEST_REFINEMENT = 0.5  # rad. They are drawn down to a tenth of that
BASE_WEIGHT = 0.05  # how readily a base moves, beside a joint


def base_move(robot: RobotModel, q: np.ndarray) -> tuple[float, float]:
    """How far a base is from where it was asked to be, in m and in rad."""
    if not (robot.mobile and robot.base_is_placed):
        return 0.0, 0.0
    return math.dist(q[:2], robot.start[:2]), abs(math.remainder(q[2] - robot.start[2], math.tau))


class StartSearch:
    """A flaw is a joint on its limit, a singularity or a collision."""

    def __init__(self, problem: InverseKinematics, surroundings: StartSurroundings) -> None:
        robot = problem.robot
        self.robot = robot
        self.surroundings = surroundings
        self._problem = problem
        self._movable = problem.movable()
        self._base = slice(robot.arm.start)
        self._ranges = robot.upper - robot.lower
        scale = np.minimum(np.where(robot.sliding, SLIDE_SCALE, 1.0), self._ranges / 2) * self._movable
        self._on_limit = ON_LIMIT * scale
        self._near_limit = NEAR_LIMIT * scale
        self._limited = (scale > 0) & np.isfinite(self._ranges)
        general = [robot.held_jacobian(q)[:, robot.arm] for q in robot.start + robot.general_poses(2)]
        self._arm_rank = int(np.linalg.matrix_rank(general, tol=1e-7).max()) if general[0].size else 0

    def _room(self, q: np.ndarray) -> np.ndarray:
        """From each joint to its nearer limit."""
        return np.minimum(q - self.robot.lower, self.robot.upper - q)

    def _conditioning(self, q: np.ndarray) -> float:
        """A base hides a singular wrist from the whole robot's Jacobian, so the arm's own counts too."""
        whole = self.robot.conditioning(q)
        if not self._arm_rank:
            return whole
        J_arm = self.robot.held_jacobian(q)[:, self.robot.arm]
        own = np.linalg.svd(J_arm, compute_uv=False)[self._arm_rank - 1]
        return min(whole, float(own) / ARM_ALONE)

    def on_limits(self, q: np.ndarray) -> list[str]:
        """The names of those joints."""
        on_limit = self._movable & (self._room(q) < self._on_limit)
        return [self.robot.names[i] for i in np.flatnonzero(on_limit)]

    def flaws(self, q: np.ndarray) -> int:
        singular = self._conditioning(q) < SINGULAR
        return len(self.on_limits(q)) + int(singular) + len(self.surroundings.collisions(q))

    def distance(self, q: np.ndarray) -> float:
        shift, turn = base_move(self.robot, q)
        return shift + TURN_COST * turn

    def cost(self, q: np.ndarray, to_beat: float) -> float:
        """Collisions take longest to find, so they are looked for only where all else beats `to_beat`."""
        conditioning = self._conditioning(q)
        room = self._room(q)[self._limited]
        joint_change = (q - self.robot.start)[self.robot.arm]
        off_centre = 1 - 2 * room / self._ranges[self._limited]
        safety = np.append(room / self._near_limit[self._limited], conditioning / NEAR_SINGULAR).clip(0, 1)

        cost = self.distance(q)
        cost += JOINT_COST * float(np.linalg.norm(joint_change))
        cost += OFF_CENTRE_COST * float(np.sum(off_centre**2))
        cost += CLOSENESS_COST * float(np.sum((1 - safety) ** 2))
        cost += FLAW_COST * (len(self.on_limits(q)) + int(conditioning < SINGULAR))
        if cost >= to_beat:
            return math.inf
        cost += 2 * CLOSENESS_COST * self.surroundings.crowding(q) ** 2
        return cost + FLAW_COST * len(self.surroundings.collisions(q))

    def solve(self, guess: np.ndarray, base_is_held: bool) -> np.ndarray | None:
        """Off the limits, and with each joint as few turns from the one that was asked for as they allow."""
        robot = self.robot
        lower = robot.lower + 2 * self._on_limit
        upper = robot.upper - 2 * self._on_limit
        weights = self._movable.astype(float)
        weights[self._base] = 0.0 if base_is_held else BASE_WEIGHT
        q = self._problem.project(guess, weights, lower, upper)
        if q is None:
            return None
        geared = np.isin(np.arange(robot.size), [follower.coordinate for follower in robot.followers])
        unwound = q - math.tau * np.round((q - robot.start) / math.tau)
        may_unwind = ~robot.sliding & ~geared & (lower <= unwound) & (unwound <= upper)
        return np.where(may_unwind, unwound, q)

    def guess(self, k: int, base_is_held: bool, random: np.random.Generator) -> np.ndarray:
        """Guess number k. The later it is, the further it may be from what was asked."""
        robot = self.robot
        spread = min(k / NARROW_GUESSES, 1.0)
        guess = robot.start + spread * self._problem.random_offset(random) * self._movable
        if base_is_held or not robot.mobile:
            return guess
        guess[self._base] += random.normal(size=3) * k / GUESSES / 2
        if not robot.base_is_placed or (k + 1) % PLACED_EVERY == 0:
            return self._problem.with_base_placed(guess)
        return guess

    def _refinement(self, best: np.ndarray, base_is_held: bool, random: np.random.Generator) -> np.ndarray:
        """A small change, which also takes the base some way back to where it was asked to be."""
        robot = self.robot
        base = self._base
        size = LARGEST_REFINEMENT * 0.1 ** random.random()
        guess = best + size * random.normal(size=robot.size) * self._movable
        way_back = robot.start[base] - best[base] if robot.base_is_placed else 0.0
        base_size = 0.0 if base_is_held else size / 4
        guess[base] += way_back * random.random() + base_size * random.normal(size=base.stop)
        return guess

    def best(self, first: np.ndarray | None) -> np.ndarray | None:
        """From seeded guesses, half of them with the base held where it was asked to be; then by small changes."""
        random = np.random.default_rng(0)
        best = first
        least = math.inf if first is None else self.cost(first, math.inf)
        for k in range(GUESSES + REFINEMENTS):
            base_is_held = k % 2 == 0 and self.robot.base_is_placed
            if k < GUESSES or best is None:
                guess = self.guess(k, base_is_held, random)
            else:
                guess = self._refinement(best, base_is_held, random)
            q = self.solve(guess, base_is_held)
            if q is None:
                continue
            cost = self.cost(q, least)
            if cost < least:
                best = q
                least = cost
        return best
