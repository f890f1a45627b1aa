"""The quickest timing under a jerk limit, against closed forms and against an optimisation in the time domain."""

import numpy as np
import pytest
from scipy.interpolate import BPoly
from scipy.optimize import brentq

import coop
from coop.planning.paths.path import POSITION, Segment
from coop.planning.timing.limits import LimitName, LimitRows
from coop.planning.timing.segment_limits import SegmentLimits
from coop.planning.timing.timing import INTERVALS, time_segment
from tests.support import ROOT

BETWEEN_KNOTS = 1.005  # the limits are imposed at points, and a plan's margin of 2 % covers what lies between


def least_time(d, v, a, j):
    """From rest to rest along a line."""

    def rise(u):
        """The time from rest to the speed u, and so the distance u · rise(u) up and down again."""
        return u / a + a / j if u >= a * a / j else 2 * np.sqrt(u / j)

    top = v if v * rise(v) <= d else brentq(lambda u: u * rise(u) - d, 0, v)
    return d / top + rise(top)


def timed(joints, position, v, a, j, viscous=0.0):
    """y(t) as a plan joins its knots. Each joint has |q̇| ≤ v and |q̈| + viscous |q̇| ≤ a."""
    count = joints.shape[1]
    segment = Segment(np.hstack([joints, position, np.tile([0, 0, 0, 1.0], (len(joints), 1))]))
    s = segment.grid(INTERVALS)
    slope, bend = (segment(s, order)[:, :count] for order in (1, 2))
    zero = np.zeros_like(slope)
    rows = [LimitRows(LimitName("speed", "q"), zero, zero, np.abs(slope), zero + v, zero[:, 0])]
    for sign in (-1, 1):
        name = LimitName("acceleration", "q")
        rows.append(LimitRows(name, sign * slope, sign * bend, viscous * np.abs(slope), zero + a, zero[:, 0]))
    t, knots, _ = time_segment(segment, SegmentLimits(s, rows), j, POSITION)

    h = np.diff(t)[:, None]
    (y0, v0, a0), (y1, v1, a1) = knots[:, :-1], knots[:, 1:]
    first = [y0, y0 + h * v0 / 5, y0 + 2 * h * v0 / 5 + h * h * a0 / 20]
    last = [y1 - 2 * h * v1 / 5 + h * h * a1 / 20, y1 - h * v1 / 5, y1]
    motion = BPoly(np.array(first + last), t)
    times = (t[:-1, None] + h * np.linspace(0, 1, 5)).ravel()
    speed, change = (np.abs(motion(times, order)[:, :count]) for order in (1, 2))
    assert speed.max() <= BETWEEN_KNOTS * v
    assert (change + viscous * speed).max() <= BETWEEN_KNOTS * a
    assert np.linalg.norm(motion(times, 3)[:, POSITION], axis=1).max() <= 1.001 * (j or np.inf)
    assert knots[0, -1, :count] == pytest.approx(joints[-1]) and not knots[1:, [0, -1]].any()
    return motion


def duration(motion):
    return motion.x[-1]


def line(d):
    return np.outer(np.linspace(0, d, 20), [1, 0, 0])


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("reaches_speed", [False, True])
@pytest.mark.parametrize("reaches_acceleration", [False, True])
def test_a_straight_move_is_within_3_percent_of_the_least_time(seed, reaches_speed, reaches_acceleration):
    random = np.random.default_rng([seed, reaches_speed, reaches_acceleration])
    while True:
        d, v, a, j = 10 ** random.uniform([-2, -1, -1, -2], [2, 0.7, 1.3, 2.5])
        least = least_time(d, v, a, j)
        is_at_speed = least > least_time(d, 1e9, a, j) * (1 + 1e-6)
        is_at_acceleration = least > least_time(d, v, 1e9, j) * (1 + 1e-6)
        if (is_at_speed, is_at_acceleration) == (reaches_speed, reaches_acceleration):
            break
    if not (reaches_speed or reaches_acceleration):
        assert least == pytest.approx((32 * d / j) ** (1 / 3))
    assert 0.999 * least < duration(timed(line(d), line(d), v, a, j)) < 1.03 * least


def optimised_in_time(casadi, curve, v, a, j, viscous, steps=60):
    """The least time along curve(u), 0 ≤ u ≤ 1, with d³u/dt³ constant in each of so many steps, by IPOPT."""
    state, rate = casadi.SX.sym("state", 3), casadi.SX.sym("rate")
    derivatives = [casadi.vertcat(*curve(state[0], casadi))]
    for _ in range(3):
        derivatives.append(casadi.jtimes(derivatives[-1], state, casadi.vertcat(state[1:], rate)))
    motion = casadi.Function("motion", [state, rate], derivatives[1:]).map(steps)

    problem = casadi.Opti()
    T, X, rates = problem.variable(), problem.variable(3, steps + 1), problem.variable(1, steps)
    h = T / steps
    u, du, ddu = (X[k, :-1] for k in range(3))
    after = [u + h * du + h**2 / 2 * ddu + h**3 / 6 * rates, du + h * ddu + h**2 / 2 * rates, ddu + h * rates]
    problem.subject_to([X[:, 1:] == casadi.vertcat(*after), X[:, 0] == 0, X[:, -1] == [1, 0, 0], T >= 0.1, du >= 0])
    for ends in (X[:, :-1], X[:, 1:]):
        speed, change, jerk = motion(ends, rates)
        problem.subject_to(casadi.sum1(jerk**2) <= j * j)
    problem.subject_to(problem.bounded(-v, casadi.vec(speed), v))
    for sign in (-1, 1):
        problem.subject_to(problem.bounded(-a, casadi.vec(change + sign * viscous * speed), a))
    problem.minimize(T)
    problem.set_initial(T, 10)
    problem.set_initial(X[0, :], np.linspace(0, 1, steps + 1))
    problem.set_initial(X[1, :], 0.1)
    problem.solver("ipopt", {"print_time": False, "expand": True}, {"print_level": 0, "sb": "yes"})
    return problem.solve().value(T)


@pytest.mark.parametrize("seed", range(4))
def test_a_curved_move_takes_what_an_optimisation_in_time_finds(seed):
    casadi = pytest.importorskip("casadi")
    random = np.random.default_rng(seed)
    length, width, height, waves = random.uniform([1, 0.2, 0, 3], [3, 0.6, 0.3, 9])
    v, a, j = 10 ** random.uniform([-0.3, -0.3, -0.7], [0.3, 0.5, 0.7])
    viscous = 0.3 * (seed % 2)

    def curve(u, library=np):
        return [length * u, width * library.sin(waves * u), height * library.cos(2 * waves * u)]

    points = np.column_stack(curve(np.linspace(0, 1, 200)))
    found = duration(timed(points, points, v, a, j, viscous))
    assert found == pytest.approx(optimised_in_time(casadi, curve, v, a, j, viscous), rel=0.03)


def test_the_jerk_limit_does_not_bind_while_the_object_stands_still():
    still = np.ones((20, 3))
    assert duration(timed(line(2), still, 1, 1, 1e-3)) == duration(timed(line(2), still, 1, 1, None))


def test_the_joints_stay_smooth_where_the_object_waits_within_a_segment():
    u = np.linspace(0, 1, 100)
    joints = np.outer(4 * u, [1, 0, 0])
    position = np.outer(8 * np.maximum(u - 0.5, 0) ** 4, [1, 0, 0])
    limited, free = (timed(joints, position, 1, 1, j) for j in (0.1, None))
    jerks = [np.abs(motion(motion.x, 3)[:, 0]).max() for motion in (limited, free)]
    assert jerks[0] < np.sqrt(2) * jerks[1]  # the bound is on d³s/dt³, and ds/dq runs from 1 to √2
    assert limited(1.5)[0] == pytest.approx(free(1.5)[0], abs=0.1) and duration(limited) > 1.2 * duration(free)


def test_a_slide_takes_within_a_tenth_of_the_least_time_in_its_run():
    plan = coop.plan(ROOT / "tests/faults/plans/jerk/s.toml")
    least = least_time(d=1.0, v=1.0, a=0.8, j=2.0)
    assert least == pytest.approx(2.672, abs=1e-3)
    assert least < plan.duration < 1.1 * least
    assert plan.peak_jerk <= 2.0 and plan.result.summary.feasible
    assert {kind for kind, _ in plan.binding_times()} == {"jerk", "torque"}
