"""The chart of runs from above: their paths, the team at a few times, and the obstacles."""

import dataclasses
from collections.abc import Sequence

import numpy as np

from coop.errors import InputError
from coop.geometry.shapes import transformed
from coop.kernel.constants import INSTANT
from coop.model.contact.collision_scene import CollisionScene
from coop.model.contact.scene_solids import SceneSolid
from coop.result import Result
from coop.views.charts.chart import Chart, ChartAxis, Line, Mark, Polygons, Subplot, Text
from coop.views.charts.site import OVERHEAD, footprint, obstacle_marks
from coop.views.common.colours import ALARM, INK, MUTED, robot_colours
from coop.views.common.motion import desired_motion, hold_last_finite, object_motion, team_of
from coop.views.common.runs import LabelledRun
from coop.views.scene.posing import BodyPoses

WIDTH = 6.4  # inches
SNAPSHOTS = 3  # of a single run, by default
SNAPSHOT_OPACITY = 0.2
OUTLINE_OPACITY = 0.4  # of a snapshot among several runs, which is not filled
MOVING_OPACITY = 0.35
TRACK_SAMPLES = 200  # of a moving obstacle
SITE_REACH = 1e3  # m: the obstacles within this are drawn, so that the user may widen the view
LOWEST = 0.02  # m: what is below this is floor
MARGIN = 0.5  # m, round what is in view
WIDE_MARGIN = 1.5  # m, round the paths in a site that is too large to show whole
TALLEST = 1.1  # the view's height over its width
FLATTEST = 0.3
SMALL_SITE = 12.0  # m: obstacles that fit in this, with the paths, are all in view
HEIGHT_SAMPLES = 20
SAME_PATH = 1e-3  # m: references that are nearer together are drawn as one
LABEL_LIFT = 0.03  # of the view's size, so that a time does not hide the path
LABEL_SPACING = 0.1  # of the view's size: times that are nearer together could not be read


def paths_chart(runs: list[LabelledRun], times: Sequence[float] | None, bases: bool) -> Chart:
    """`times` are those of the snapshots."""
    end = max(float(run.result.t[-1]) for run in runs)
    instants = _snapshot_times(times, end, len(runs))
    scenes = [CollisionScene(team_of(run.result)) for run in runs]
    is_alone = len(runs) == 1

    references = _reference_lines(runs)
    lines: list[Line] = []
    snapshots: list[Polygons] = []
    in_view = [np.column_stack([line.x, line.y]) for line in references]
    has_completed_run = any(run.result.summary.status == "completed" for run in runs)
    for rank, (run, scene) in enumerate(zip(runs, scenes)):
        own_lines = _path_lines(run, rank, is_alone, bases)
        own_snapshots = [mark for t in instants for mark in _snapshot(run, scene, t, is_alone)]
        lines += own_lines
        snapshots += own_snapshots
        if run.result.summary.status == "completed" or not has_completed_run:  # the others may have flown far
            in_view += [np.column_stack([line.x, line.y]) for line in own_lines]
            in_view += _outlines(own_snapshots)

    obstacles = _distinct_obstacles(runs, scenes)
    centre = np.vstack(in_view).mean(axis=0)
    height = max(_height(run.result, scene) for run, scene in zip(runs, scenes))
    region = np.array([[*centre - SITE_REACH, LOWEST], [*centre + SITE_REACH, height]])
    fixed = obstacle_marks([piece for piece in obstacles if not piece.motion], region)
    movers = [piece for piece in obstacles if piece.motion]
    moving = [_moved(piece, instants or [0.0], region) for piece in movers]
    low, high = _view(np.vstack(in_view), _outlines([*fixed, *moving]))

    labels = _time_labels(runs[0].result, instants if is_alone else [], movers, instants, (low, high))
    tracks = [_track(piece, end) for piece in movers]
    marks: list[Mark] = [*fixed, *moving, *snapshots, *tracks, *lines, *references, *labels]
    x = ChartAxis("x (m)", limits=(low[0], high[0]))
    y = ChartAxis("y (m)", limits=(low[1], high[1]))
    aspect = (high[1] - low[1]) / (high[0] - low[0])
    size = (WIDTH, 1.0 + aspect * (WIDTH - 0.7))
    return Chart("paths", "Paths from above", [Subplot(marks, x, y, legend="above")], size=size)


def _snapshot_times(times: Sequence[float] | None, end: float, runs: int) -> list[float]:
    if times is None:
        return np.linspace(0, end, SNAPSHOTS).tolist() if runs == 1 else [0.0, end]
    try:
        instants = np.array(times, float).ravel()
    except (TypeError, ValueError):
        raise InputError(f"times = {times!r}: must be a list of seconds") from None
    if not ((instants >= 0) & (instants <= end + INSTANT)).all():
        raise InputError(f"times = {instants.tolist()}: each must be from 0 to {end:g} s, where the run ends")
    return instants.tolist()


def _sample_at(result: Result, t: float) -> int:
    return int(np.abs(result.t - t).argmin())


def _carried_paths(result: Result, desired: bool = False) -> list[np.ndarray]:
    """N × 3 each: of the object's centre of mass; or with no object, of each tool."""
    if result.scenario.object is not None:
        return [(desired_motion(result) if desired else object_motion(result)).position]
    team = team_of(result)
    q = hold_last_finite(result.q + result.error if desired else result.q)
    paths = []
    for flexure, span, mode_span in zip(team.flexures, team.slices, team.mode_slices):
        modes = None if desired or not flexure.size else hold_last_finite(result.modes)[:, mode_span]
        poses = BodyPoses(flexure, q[:, span], modes)
        paths += [poses.link(arm.tool)[:, :3, 3] for arm in flexure.robot.arms]
    return paths


def _reference_lines(runs: list[LabelledRun]) -> list[Line]:
    """Of the longest run; and of each other that has another reference."""
    longest_first = sorted((run.result for run in runs if run.result.has_target), key=lambda result: -result.t[-1])
    drawn: list[tuple[np.ndarray, np.ndarray]] = []
    for result in longest_first:
        for path in _carried_paths(result, desired=True):
            if not any(_follows(result.t, path, *other) for other in drawn):
                drawn.append((result.t, path))
    return [Line(path[:, 0], path[:, 1], MUTED, "reference", "--", width=1.2) for _, path in drawn]


def _follows(t: np.ndarray, path: np.ndarray, other_t: np.ndarray, other: np.ndarray) -> bool:
    return all(np.allclose(path[:, k], np.interp(t, other_t, other[:, k]), atol=SAME_PATH) for k in (0, 1))


def _path_lines(run: LabelledRun, rank: int, is_alone: bool, bases: bool) -> list[Line]:
    """A single run has its robots' colours, and each of several runs one of its own."""
    result = run.result
    team = team_of(result)
    lines = []
    q = hold_last_finite(result.q)
    for robot, span, own_colour in zip(team.robots, team.slices, robot_colours(len(team.robots))):
        if bases and robot.mobile:
            x, y = q[:, span][:, :2].T
            if is_alone:
                lines.append(Line(x, y, own_colour, f"base of {robot.name}", width=1.2, rank=1))
            else:
                lines.append(Line(x, y, run.colour, dash=":", width=1.0, owner=run.label))
                lines.append(Line(x[:0], y[:0], MUTED, "bases", ":"))  # for the legend
    colour = INK if is_alone else run.colour
    label = run.label
    if is_alone:
        status = result.summary.status
        label = ("object" if team.body else "tool") + ("" if status == "completed" else f" ({status})")
    for path in _carried_paths(result):
        lines.append(Line(path[:, 0], path[:, 1], colour, label, run.dash, width=1.8, rank=rank))
        lines.append(Line(path[:1, 0], path[:1, 1], INK, "start", dash=None, marker="o", size=5, hollow=True))
    return lines


def _poses(result: Result, scene: CollisionScene, sample: int) -> np.ndarray:
    """Of the scene's pieces."""
    q = hold_last_finite(result.q)[sample]
    if result.scenario.object is None:
        return scene.poses(q, np.zeros(3), np.eye(3))
    motion = object_motion(result)
    return scene.poses(q, motion.position[sample], motion.rotation[sample].as_matrix())


def _snapshot(run: LabelledRun, scene: CollisionScene, t: float, is_alone: bool) -> list[Polygons]:
    """The footprints of each robot and of the object. A run that has ended by then has none."""
    if t > run.result.t[-1] + INSTANT:
        return []
    by_owner: dict[int, list[np.ndarray]] = {}
    for piece, X in zip(scene.pieces, _poses(run.result, scene, _sample_at(run.result, t))):
        if piece.kind in ("robot", "object") and piece.meets_others:
            by_owner.setdefault(piece.owner, []).append(footprint(piece, X))
    if not is_alone:
        return [Polygons(outlines, None, run.colour, OUTLINE_OPACITY) for outlines in by_owner.values()]
    colours = [*robot_colours(len(scene.team.robots)), INK]
    return [Polygons(outlines, colours[i], colours[i], SNAPSHOT_OPACITY) for i, outlines in by_owner.items()]


def _height(result: Result, scene: CollisionScene) -> float:
    """The greatest that the team reaches at a few times. An obstacle above that, such as a ceiling, is left out."""
    tops = [OVERHEAD + LOWEST]
    for sample in np.linspace(0, len(result.t) - 1, HEIGHT_SAMPLES).astype(int):
        for piece, X in zip(scene.pieces, _poses(result, scene, sample)):
            if piece.kind in ("robot", "object"):
                tops.append(X[2, 3] + float(piece.solid.support(X[2, :3])))
    return max(tops)


def _distinct_obstacles(runs: list[LabelledRun], scenes: list[CollisionScene]) -> list[SceneSolid]:
    """Those of every run, but for what the bases drive over."""
    by_site: dict[str, list[SceneSolid]] = {}
    for run, scene in zip(runs, scenes):
        site = repr(run.result.scenario.obstacles)
        by_site.setdefault(site, [piece for piece in scene.pieces if piece.kind == "obstacle" and not piece.is_low])
    return [piece for pieces in by_site.values() for piece in pieces]


def _placements(piece: SceneSolid, times: Sequence[float] | np.ndarray) -> np.ndarray:
    """K × 4 × 4, of an obstacle that moves."""
    assert piece.motion is not None
    return piece.motion.displacements(times) @ piece.placement


def _moved(piece: SceneSolid, times: list[float], region: np.ndarray) -> Polygons:
    copies = [dataclasses.replace(piece, placement=X) for X in _placements(piece, times)]
    return Polygons(_outlines(obstacle_marks(copies, region)), ALARM, ALARM, MOVING_OPACITY)


def _centres(piece: SceneSolid, times: Sequence[float] | np.ndarray) -> np.ndarray:
    return np.array([transformed(X, piece.solid.centre)[:2] for X in _placements(piece, times)]).reshape(-1, 2)


def _track(piece: SceneSolid, end: float) -> Line:
    x, y = _centres(piece, np.linspace(0, end, TRACK_SAMPLES)).T
    return Line(x, y, ALARM, "moving obstacle", ":", width=1.2)


def _outlines(marks: Sequence[Polygons]) -> list[np.ndarray]:
    return [outline for mark in marks for outline in mark.outlines]


def _view(motion: np.ndarray, obstacles: list[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """The least and the greatest corner of the view: round the P × 2 points of the motion, and a small site whole."""
    everything = np.vstack([motion, *obstacles])
    is_small = np.ptp(everything, axis=0).max() <= max(SMALL_SITE, 1.5 * np.ptp(motion, axis=0).max())
    shown = everything if is_small else motion
    centre = (shown.min(axis=0) + shown.max(axis=0)) / 2
    width, height = np.ptp(shown, axis=0) + 2 * (MARGIN if is_small else WIDE_MARGIN)
    size = np.array([max(width, height / TALLEST), max(height, FLATTEST * width)])
    return centre - size / 2, centre + size / 2


def _time_labels(
    result: Result, own_times: list[float], movers: list[SceneSolid], times: list[float], view: tuple[np.ndarray, ...]
) -> list[Text]:
    """Just above the object, or the first tool, at its `own_times`; and on each moving obstacle at the `times`."""
    low, high = view
    size = float((high - low).max())
    path = _carried_paths(result)[0]
    places = [(path[_sample_at(result, t), :2] + [0, LABEL_LIFT * size], t) for t in own_times]
    for piece in movers if times else ():
        places += zip(_centres(piece, times), times)
    labels: list[Text] = []
    for (x, y), t in places:
        is_in_view = low[0] < x < high[0] and low[1] < y < high[1]
        if is_in_view and all(np.hypot(x - other.x, y - other.y) > LABEL_SPACING * size for other in labels):
            labels.append(Text(x, y, f"{t:.3g} s"))
    return labels
