"""References keep to their points, turn as far as was written, and stay smooth."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.interpolate import PPoly, make_interp_spline
from scipy.spatial.transform import Rotation

import coop
from coop.formats.logs.poses import read_pose_table
from coop.reference.paths import table_path, waypoint_path
from coop.reference.quintics import come_to_rest
from coop.reference.smoothing import smooth
from tests.support import ROOT

FAULTS = ROOT / "tests/faults/tables"


def curve(path):
    """As SciPy's, after checking that value, rate and acceleration are continuous and end at rest."""
    spline = PPoly(path.coefficients.transpose(2, 0, 1), path.breaks)
    for order in range(3):
        c = spline.derivative(order).c
        ends = sum(row * np.diff(path.breaks)[:, None] ** power for power, row in enumerate(c[::-1]))
        following = np.vstack([c[-1, 1:], 0 * ends[-1] if order else ends[-1]])
        assert_allclose(ends, following, atol=1e-6 * (1 + np.abs(ends).max()))
    return spline


def follow(folder, header, rows, start=None, com=(0, 0, 0), smoothing=None):
    np.savetxt(folder / "path.csv", rows, delimiter=",", header=header, comments="")
    pose = np.eye(4) if start is None else start
    return table_path(read_pose_table(folder / "path.csv"), pose, np.array(com, float), start is None, smoothing)


def passes_by(values_at, times, points):
    """The most by which a curve leaves two neighbouring points, as a share of their whole range."""
    values = values_at(np.linspace(times[:-1], times[1:], 200).ravel()).reshape(200, len(times) - 1, -1)
    low = np.minimum(points[:-1], points[1:])
    high = np.maximum(points[:-1], points[1:])
    return (np.maximum(values - high, low - values).max(axis=(0, 1)) / np.ptp(points, axis=0)).max()


def random_points(seed, channels):
    random = np.random.default_rng(seed)
    count = random.integers(2, 9)
    steps = random.normal(size=(count, channels)) * random.choice([0, 0.003, 1], (count, channels), p=[0.2, 0.2, 0.6])
    steps[0] += 0.1
    times = np.r_[0, np.cumsum(random.choice([0.4, 1, 6], count))]
    return times, np.vstack([np.zeros(channels), steps.cumsum(axis=0)])


def yaw(spline, t):
    return 2 * np.unwrap(np.arctan2(*spline(t)[:, 5:].T))


@pytest.mark.usefixtures("motion_only")
@pytest.mark.parametrize(("name", "end"), [("table", 0.3), ("waypoints", 0.301)])
def test_a_move_and_a_wait_go_no_further_than_the_move(name, end):
    result = coop.simulate(FAULTS / f"{name}.toml")
    assert np.ptp(result.object_position[:, 0]) == pytest.approx(end, abs=1e-4)


@pytest.mark.parametrize("seed", range(20))
def test_random_points_are_met_and_not_passed(seed, tmp_path):
    times, points = random_points(seed, 3)
    ways = curve(waypoint_path(times.tolist(), points.tolist(), None))
    table = curve(follow(tmp_path, "t,x,y,z", np.c_[times, points], smoothing=0.01))
    breaks, smoothed = smooth(times, points, 0.01)
    for spline, miss in ((ways, 0), (table, np.abs(PPoly(smoothed.transpose(2, 0, 1), breaks)(times) - points))):
        assert (np.abs(spline(times)[:, :3] - points) <= miss + 1e-9).all()  # no further than smoothing takes it
        assert passes_by(lambda t, s=spline: s(t)[:, :3], times, points) < 0.0101
        assert np.abs(spline(0, 1)).max() < 1e-8


def test_a_spline_that_keeps_to_its_points_is_left_alone(tmp_path):
    times = np.array([0, 3.5, 6, 8.5, 12])
    x = np.array([0, 1, 2, 2.8, 3.3])
    wild = np.array([0, 1, 1.001, 1.002, 0])
    at_rest = [(1, 0.0), (2, 0.0)]
    t = np.linspace(0, 12, 50)
    found = curve(waypoint_path(times.tolist(), np.c_[x, wild, 0 * x].tolist(), None))
    assert_allclose(found(t)[:, 0], make_interp_spline(times, x, k=5, bc_type=(at_rest, at_rest))(t), atol=1e-12)
    rows = np.c_[x, 0 * x, 0 * x, Rotation.from_euler("z", 0.7 * x[:, None] - 1).as_quat()]
    path = follow(tmp_path, "t,x,y,z,qx,qy,qz,qw", np.c_[times, rows])
    assert_allclose(path.coefficients, come_to_rest(*smooth(times, rows, 0.05))[1], atol=1e-12)


def test_a_noisy_log_is_only_smoothed(tmp_path):
    t = np.linspace(0, 4, 401)
    rows = np.random.default_rng(0).normal(size=(401, 3)) * 5e-4 + np.outer(1 - np.cos(np.pi * t / 2), [1, 0.2, 0])
    path = follow(tmp_path, "t,x,y,z", np.c_[t, rows])
    assert_array_equal(path.coefficients[:-1, :3], smooth(t, np.c_[rows, np.zeros((401, 4))], 0.05)[1][:, :3])


@pytest.mark.parametrize("shape", [lambda t: t > 1, lambda t: t**2, lambda t: np.minimum(20 * t, 1)])
def test_dense_rows_that_jump_or_end_in_motion_are_not_passed(tmp_path, shape):
    t = np.linspace(0, 2, 201)
    x = 0.3 * shape(t)
    path = follow(tmp_path, "t,x,y,z,yaw", np.c_[t, x, 0 * t, 0 * t, x])
    fine = np.linspace(0, path.breaks[-1], 5000)
    spline = curve(path)
    for values in (spline(fine)[:, 0], yaw(spline, fine)):
        assert -0.0101 < values.min() / x.max() < values.max() / x.max() < 1.0101
        assert values[-1] == pytest.approx(x[-1], rel=0.01)


@pytest.mark.parametrize("degrees", [[0, 270, 540], [0, 360], [0, -180], [0, 270, 0], [0, 90, 90, 91], [10, 730, 735]])
def test_sparse_rows_turn_as_far_as_written(tmp_path, degrees):
    times = 2.0 * np.arange(len(degrees)) ** 1.5
    angles = np.radians(degrees)
    spline = curve(follow(tmp_path, "t,x,y,z,yaw (deg)", np.c_[times, np.zeros((len(times), 3)), degrees]))
    t = np.linspace(0, times[-1], 4000)
    assert_allclose(np.interp(times, t, yaw(spline, t)), angles, atol=1e-3)
    assert passes_by(lambda s: np.interp(s, t, yaw(spline, t)), times, angles[:, None]) < 0.0101


@pytest.mark.parametrize("step", [0.02, 0.5])
def test_a_log_that_counts_within_one_turn_goes_on_round(tmp_path, step):
    t = np.arange(0, 10.01, step)
    path = follow(tmp_path, "t,x,y,z,yaw", np.c_[t, np.zeros((len(t), 3)), (t + np.pi) % (2 * np.pi) - np.pi])
    assert_allclose(yaw(curve(path), t), t, atol=1e-3)
    assert bool(read_pose_table(tmp_path / "path.csv").notes) == (step == 0.5)


@pytest.mark.parametrize("seed", range(6))
def test_world_poses_with_an_offset_centre_keep_the_frame_on_its_rows(tmp_path, seed):
    times, points = random_points(seed, 6)
    com = np.array([0.3, -0.1, 0.2])
    points = points * [1, 1, 1, 0.2, 0.1, 3] + [1, 2, 3, 0.1, -0.2, 0.5]
    R = Rotation.from_euler("xyz", points[0, 3:])
    start = np.eye(4)
    start[:3, :3] = R.as_matrix()
    start[:3, 3] = points[0, :3] + R.apply(com)
    spline = curve(follow(tmp_path, "t,x,y,z,roll_rad,pitch_rad,yaw_rad", np.c_[times, points], start, com, 0.01))

    def frame(t):
        order = np.argsort(t)
        turned = Rotation.from_quat(spline(t[order])[:, 3:]) * R
        position = spline(t[order])[:, :3] + start[:3, 3] - turned.apply(com)
        return np.c_[position, np.unwrap(turned.as_euler("xyz"), axis=0)][np.argsort(order)]

    assert passes_by(frame, times, points) < 0.0105


def test_quaternions_about_a_skew_axis_stay_on_it_and_wait(tmp_path):
    times = np.array([0, 1, 6, 8])
    angles = np.array([0, 1.2, 1.2, 2.5])
    axis = np.array([2, -1, 2]) / 3
    rows = np.c_[times, np.zeros((4, 3)), Rotation.from_rotvec(np.outer(angles, axis)).as_quat()]
    spline = curve(follow(tmp_path, "t,x,y,z,qx,qy,qz,qw", rows))
    assert passes_by(lambda t: Rotation.from_quat(spline(t)[:, 3:]).as_rotvec() @ axis, times, angles[:, None]) < 0.01
    assert np.abs(np.cross(spline(np.linspace(0, 8, 99))[:, 3:6], axis)).max() < 1e-9
