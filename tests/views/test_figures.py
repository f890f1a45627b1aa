"""A paper's figures, against the error law's closed form and the scenario's own numbers."""

import matplotlib.pyplot as plt
import numpy as np
import pytest
import trimesh
from matplotlib.collections import PolyCollection

import coop
from coop.views.figures import plot_error_bounds, plot_paths
from tests.sites import write_map
from tests.support import CASES, closed_form

START = [0.03, -0.02, 0.0]
QUICK = {"duration": 1.0, "simulation.judge": False, "start.offset": START}


def run(gain, **changes):
    gains = {"controller.kp": gain, "controller.kd": gain}
    return coop.simulate(coop.load_scenario(CASES / "side_by_side.toml", QUICK | gains | changes))


@pytest.fixture(scope="module")
def runs():
    return {"slow": run(1.0), "quick": run(8.0)}


@pytest.fixture(autouse=True)
def closed_figures():
    yield
    plt.close("all")


def curves(ax, label):
    return [line.get_xydata() for line in ax.lines if line.get_label() == label]


def covers(ax, point):
    shapes = [one for one in ax.collections if isinstance(one, PolyCollection)]
    return any(path.contains_point(point) for one in shapes for path in one.get_paths())


def funnel(t):
    return 0.04 * np.exp(-3 * t) + 0.002


def with_signal(result, name, values):
    return coop.Result(result.scenario, result.summary, result.arrays | {f"signal_{name}": values})


@pytest.mark.parametrize("form", ["formula", "function", "samples", "signal", "list"])
def test_each_form_gives_the_same_funnel(runs, form):
    result = with_signal(runs["quick"], "rho", funnel(runs["quick"].t))
    formula = "0.04*exp(-3*t) + 0.002"
    forms = {"formula": formula, "function": funnel, "samples": funnel(result.t), "signal": "rho"}
    axes = plot_error_bounds(result, forms.get(form, [1.0, formula, funnel]))
    assert len(axes) == 3
    ((t, bound),) = (curve.T for curve in curves(axes[1], "bound"))
    assert bound == pytest.approx(funnel(t), rel=1e-12)
    assert covers(axes[1], (0.5, -0.99 * funnel(0.5))) and not covers(axes[1], (0.5, -1.01 * funnel(0.5)))


def test_a_cross_marks_where_the_error_law_leaves_the_funnel(runs):
    ax = plot_error_bounds(runs, funnel, components=["x"])
    t = runs["slow"].t
    expected = closed_form(t, 1.0, 1.0, -START[0])
    assert curves(ax, "slow")[0][:, 1] == pytest.approx(expected, abs=1e-6)
    (((time, _),),) = curves(ax, "first outside its bound")
    assert time == t[np.argmax(-expected > funnel(t))]


def test_the_targets_are_shaded_and_crossed_only_over_the_last_tenth(runs):
    position, _ = plot_error_bounds(runs)
    assert covers(position, (0.95, 0.019)) and not covers(position, (0.85, 0.019))
    assert runs["quick"].summary.on_target and not runs["slow"].summary.on_target
    (((time, _),),) = curves(position, "first outside its target")
    assert time == pytest.approx(0.9, abs=0.011)


def test_a_signal_bounds_only_the_law_that_has_it_and_each_column_its_own(runs):
    widths = np.tile([1.0, 2, 3, 4, 5, 6], (len(runs["slow"].t), 1))
    _, given = plt.subplots(1, 2)
    mixed = runs | {"slow": with_signal(runs["slow"], "rho", widths)}
    assert plot_error_bounds(mixed, "rho", lower=-0.5, components=["rz", "y"], ax=given) is given
    assert [curves(ax, "bound of slow")[0][0, 1] for ax in given] == [6, 2]
    assert not curves(given[0], "bound of quick") and not covers(given[0], (0.5, -0.6))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"bound": "rho"}, "no law records a signal 'rho'"),
        ({"bound": "2t"}, "write 2\\*t"),
        ({"bound": [1, 2]}, "has 2 entries"),
        ({"bound": -0.1}, "below the lower one"),
        ({"bound": lambda t: None}, "must give numbers"),
        ({"bound": {"x": 1}}, "must be a number"),
        ({"lower": 0.1}, "needs `bound`"),
        ({"components": ["yaw"]}, "valid choices: position"),
    ],
)
def test_a_bad_bound_is_refused(runs, arguments, message):
    with pytest.raises(coop.InputError, match=message):
        plot_error_bounds(runs, **arguments)


@pytest.mark.parametrize("bad", [[], "results/door", [None]])
def test_what_is_no_run_is_refused(bad):
    with pytest.raises(coop.InputError, match="runs: "):
        plot_paths(bad)


def test_each_law_of_a_comparison_has_its_path_and_they_share_the_reference(carry):
    found = coop.compare(carry.replace(QUICK | {"duration": 0.2}), {"a": {"kp": 1}, "b": {"kp": 9}}, jobs=1)
    _, given = plt.subplots()
    assert plot_paths(found, ax=given) is given and given.get_aspect() == 1
    for label, result in found.results.items():
        assert np.array_equal(curves(given, label)[0], result.object_position[:, :2])
    (reference,) = curves(given, "reference")
    assert reference[0] == pytest.approx(found.results["a"].object_position[0, :2] - START[:2])
    with pytest.raises(coop.InputError, match=r"from 0 to 0\.2 s"):
        plot_paths(found, times=[1.0])


def test_every_kind_of_obstacle_is_where_the_scenario_puts_it(tmp_path):
    pixels = np.full((20, 20), 254)
    pixels[:10, :10] = 0  # the corner with the least x and the greatest y
    trimesh.creation.annulus(0.5, 1.0, 1.0).export(tmp_path / "ring.stl")
    obstacles = [
        {"shape": "map", "file": str(write_map(tmp_path, pixels, origin=[-5, 0, 0]))},
        {"shape": "mesh", "mesh": str(tmp_path / "ring.stl"), "position": [6, 0, 0.5]},
        {"size": [2, 0.2, 1], "position": [0, 5, 0.5], "rpy": [0, 0, np.pi / 2]},
        {"shape": "cylinder", "size": [0.4, 0.4, 1], "position": ["20*t", -5, 0.5]},
        {"size": [30, 30, 0.1], "position": [0, 0, 4]},  # a ceiling
    ]
    ax = plot_paths(run(5.0, duration=0.2, obstacles=obstacles), times=[0.1])
    assert all(covers(ax, point) for point in [(-4.75, 0.75), (6.7, 0.01), (0, 5.9), (2, -5)])
    assert not any(covers(ax, point) for point in [(-4.75, 0.25), (6, 0), (0.9, 5), (0, -5)])


def test_with_no_object_the_path_is_the_tools():
    result = coop.simulate(coop.load_scenario("paper_single", {"duration": 0.2, "simulation.judge": False}))
    (robot,) = coop.Team(result.scenario).robots
    (path,) = curves(plot_paths(result), "tool")
    assert path[-1] == pytest.approx(robot.tool_pose(result.q[-1]).translation[:2])
    assert len(plot_error_bounds(result, 0.01)) == len(result.joint_names)
