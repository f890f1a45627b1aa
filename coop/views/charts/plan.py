"""The charts of a plan: its motion from above, its speeds, which limit binds when, and its clearance."""

import math

import numpy as np
from scipy.spatial.transform import Rotation

from coop.errors import InputError
from coop.model.contact.collision_scene import CollisionScene
from coop.model.team import Team
from coop.planning.plan import Part, Plan
from coop.planning.tight_places import PlanClearances, TightPlace
from coop.reference.planned_motion import PlannedMotion
from coop.views.charts.chart import Band, Chart, ChartAxis, Line, Mark, Marker, Polygons, Subplot, Text
from coop.views.charts.scales import time_axis
from coop.views.charts.site import footprint, obstacle_marks
from coop.views.charts.static.figures import new_figure, plain, style_axes
from coop.views.charts.static.layout import draw
from coop.views.common.colours import ALARM, GREY, INK, robot_colours, series_colour, series_dash
from coop.views.common.motion import team_of
from coop.views.common.wording import abridge
from coop.wording import joint_unit

SNAPSHOTS = 7
EXTENT_SAMPLES = 50  # at which the room that the motion takes is measured
END_OPACITY = 0.5  # of the first snapshot and the last
SNAPSHOT_OPACITY = 0.16
LABEL_SPACING = 0.15  # of the view's size: times that are nearer together could not be read
SURROUNDINGS = 2.0  # m round the motion, beyond which the obstacles are out of view
HEADROOM = 0.1  # m over the team, beyond which they are not drawn
NAME_OFFSET = 0.06  # of the view's size, from a tight place to its names
BORDER = 0.2  # m round the view
MOST_LIMITS = 12  # with a row of their own
BAR_HALF_HEIGHT = 0.3
LEAST_CLEARANCE_SPAN = 0.01  # m
LETTERS_ACROSS = 55  # that fit side by side in a plot
PART_OPACITY = 0.12
PLACE_MARKERS: tuple[Marker, ...] = ("o", "D")
IDENTITY_POSE = [0, 0, 0, 0, 0, 0, 1.0]  # a position and a quaternion


def plan_charts(plan: Plan) -> list[Chart]:
    """The view from above, the pace, and the clearance if an obstacle is near."""
    if plan.trajectory is None or plan.result is None:
        raise InputError(f"there is no plan to draw: {plan.reason}")
    team = team_of(plan.result)
    motion = plan.trajectory
    places = named_places(plan.clearances)
    time = time_axis(max([motion.duration, *(part.end for part in plan.parts)]), 1.0)
    pace = [_speeds(team, motion, plan.parts, time), _binding_limits(team, plan, motion, time)]
    charts = [
        Chart("plan_from_above", "The plan, from above", [_from_above(team, motion, places)], size=(6.4, 5.0)),
        Chart("plan_pace", "The plan's pace", pace, size=(6.4, 4.6), timed=True, shared_x=True),
    ]
    if plan.clearances:
        clearance = _clearance(team, plan.clearances, plan.parts)
        charts.append(Chart("plan_clearance", "Clearance from obstacles", [clearance], size=(6.4, 3.0), timed=True))
    return charts


def named_places(clearances: PlanClearances | None) -> dict[str, TightPlace]:
    """The tightest place; and the tightest on the way, if that is another."""
    if clearances is None:
        return {}
    places = {"least clearance": clearances.least}
    if clearances.on_the_way and clearances.on_the_way != clearances.least:
        places["least on the way"] = clearances.on_the_way
    return places


def draw_plan(plan: Plan) -> np.ndarray:
    """The view from above and the pace, side by side in a new figure."""
    from_above, pace, *_ = plan_charts(plan)
    figure, unused = new_figure(size=(13, 6))
    unused[0, 0].remove()
    grid = figure.add_gridspec(2, 2, width_ratios=(1.15, 1))
    floor = figure.add_subplot(grid[:, 0])
    speeds = figure.add_subplot(grid[0, 1])
    limits = figure.add_subplot(grid[1, 1], sharex=speeds)
    for ax in (floor, speeds, limits):
        style_axes(ax)
    draw(from_above, floor)
    draw(pace, [speeds, limits])
    figure.suptitle(plain(plan.sentence()))
    return np.array([floor, speeds, limits])


def _from_above(team: Team, motion: PlannedMotion, places: dict[str, TightPlace]) -> Subplot:
    scene = CollisionScene(team)
    q = motion.joints[0]
    poses = np.tile(IDENTITY_POSE, (len(q), 1)) if motion.pose is None else motion.pose[0]
    samples = _snapshot_samples(q, SNAPSHOTS)
    placements = [_placements(scene, q[k], poses[k]) for k in _snapshot_samples(q, EXTENT_SAMPLES)]
    marks, view = _surroundings(scene, _extent(scene, np.array(placements)), places)

    for number, k in enumerate(samples):
        opacity = END_OPACITY if number in (0, SNAPSHOTS - 1) else SNAPSHOT_OPACITY
        marks += _snapshot(scene, _placements(scene, q[k], poses[k]), opacity)
    for robot, span, colour in zip(team.robots, team.slices, robot_colours(len(team.robots))):
        if robot.mobile:
            marks.append(Line(q[:, span.start], q[:, span.start + 1], colour, robot.name))
    if team.body:
        marks.append(Line(poses[:, 0], poses[:, 1], INK, "object"))
        marks += _time_labels(motion.t[samples], poses[samples, :2], places, view)
    for (title, place), marker in zip(places.items(), PLACE_MARKERS):
        label = f"{title}: {place.distance:.3f} m"
        marks.append(_place_mark(place.position[0], place.position[1], label, place, marker))
        marks.append(_place_names(place, view))
    x, y = (ChartAxis(f"{name} (m)", limits=(low, high)) for name, low, high in zip("xy", *view.tolist()))
    return Subplot(marks, x, y, legend="above", equal=True)


def _place_names(place: TightPlace, view: np.ndarray) -> Text:
    """Over or under its mark, on the side away from the middle of the view, and within the view's width."""
    (left, bottom), (right, top) = view
    x, y, _ = place.position
    text = " – ".join(map(abridge, place.names))
    half_width = min(len(text) / LETTERS_ACROSS, 1.0) * (right - left) / 2
    offset = math.copysign(NAME_OFFSET * np.ptp(view, axis=0).max(), y - (bottom + top) / 2)
    return Text(float(np.clip(x, left + half_width, right - half_width)), y + offset, text)


def _place_mark(x: float, y: float, label: str, place: TightPlace, marker: Marker) -> Line:
    name = " and ".join(place.names)
    return Line(np.array([x]), np.array([y]), ALARM, label, None, marker=marker, size=11, hollow=True, name=name)


def _time_labels(times: np.ndarray, points: np.ndarray, places: dict[str, TightPlace], view: np.ndarray) -> list[Text]:
    """At those points where they hide neither each other nor a tight place."""
    least_gap = LABEL_SPACING * np.ptp(view, axis=0).max()
    labels: list[Text] = []
    for time, point in zip(times, points):
        is_apart = all(math.dist(point, (label.x, label.y)) > least_gap for label in labels)
        is_clear = all(math.dist(point, place.position[:2]) > least_gap / 2 for place in places.values())
        if is_apart and is_clear:
            labels.append(Text(point[0], point[1], f"{time:.1f} s"))
    return labels


def _placements(scene: CollisionScene, q: np.ndarray, pose: np.ndarray) -> np.ndarray:
    return scene.poses(q, pose[:3], Rotation.from_quat(pose[3:]).as_matrix())


def _extent(scene: CollisionScene, placements: np.ndarray) -> np.ndarray:
    """2 × 3: the least and the greatest corner of a box round the team, at instants × pieces × 4 × 4 placements."""
    corners = []
    for piece, X in zip(scene.pieces, placements.swapaxes(0, 1)):
        if piece.kind in ("robot", "object"):
            corners += [X[:, :3, 3] + side * piece.solid.support(side * X[:, :3, :3]) for side in (-1, 1)]
    points = np.vstack(corners) if corners else np.zeros((1, 3))
    return np.array([points.min(axis=0), points.max(axis=0)])


def _surroundings(
    scene: CollisionScene, extent: np.ndarray, places: dict[str, TightPlace]
) -> tuple[list[Mark], np.ndarray]:
    """The obstacles, and the two corners of a view that keeps the motion large on a large site. More is drawn."""
    wanted = np.vstack([extent, *(place.position for place in places.values())])[:, :2]
    view = np.array([wanted.min(axis=0) - SURROUNDINGS, wanted.max(axis=0) + SURROUNDINGS])
    beyond = np.ptp(view, axis=0).max() * np.array([[-1], [1]])
    heights = [min(extent[0, 2], 0.0), extent[1, 2] + HEADROOM]
    obstacles = [piece for piece in scene.pieces if piece.kind == "obstacle" and not piece.is_low]
    marks = obstacle_marks(obstacles, np.column_stack([view + beyond, heights]))

    drawn = np.vstack([wanted, *(outline for mark in marks for outline in mark.outlines)]).clip(*view)
    return list(marks), np.array([drawn.min(axis=0) - BORDER, drawn.max(axis=0) + BORDER])


def _snapshot_samples(q: np.ndarray, count: int) -> np.ndarray:
    """Evenly spaced along the path in joint space."""
    travel = np.r_[0, np.cumsum(np.linalg.norm(np.diff(q, axis=0), axis=1))]
    return np.searchsorted(travel, np.linspace(0, travel[-1], count)).clip(0, len(q) - 1)


def _snapshot(scene: CollisionScene, placements: np.ndarray, opacity: float) -> list[Polygons]:
    """The footprints of each robot and of the object."""
    footprints: dict[int, list[np.ndarray]] = {}
    for piece, X in zip(scene.pieces, placements):
        if piece.kind in ("robot", "object") and piece.meets_others:
            footprints.setdefault(piece.owner, []).append(footprint(piece, X))
    robots = scene.team.robots
    colours = [*robot_colours(len(robots)), INK]
    names = [*(robot.name for robot in robots), "object"]
    return [Polygons(own, colours[i], colours[i], opacity, owner=names[i]) for i, own in footprints.items()]


def _speeds(team: Team, motion: PlannedMotion, parts: list[Part], time: ChartAxis) -> Subplot:
    """Of the object and the bases; or with no object, of each joint."""
    v = motion.joints[1]
    lines = []
    if motion.pose is None:
        label = f"joint speed ({joint_unit(team.sliding, 'm/s')})"
        for k, name in enumerate(team.joint_names):
            lines.append(Line(motion.t, np.abs(v[:, k]), series_colour(k), name, series_dash(k)))
    else:
        label = "speed (m/s)"
        lines.append(Line(motion.t, np.linalg.norm(motion.pose[1, :, :3], axis=1), INK, "object"))
        for robot, span, colour in zip(team.robots, team.slices, robot_colours(len(team.robots))):
            if robot.mobile:
                speed = np.linalg.norm(v[:, span][:, :2], axis=1)
                lines.append(Line(motion.t, speed, colour, f"{robot.name}'s base", owner=robot.name))
    fastest = max(line.y.max() for line in lines)
    top = (1.25 if parts else 1.08) * (fastest or 1.0)
    marks = [*_part_bands(parts), *lines, *_part_names(parts, 0.93 * top)]
    return Subplot(marks, time, ChartAxis(label, limits=(0, top), least_span=1e-3 * top), legend="above")


def _part_bands(parts: list[Part]) -> list[Mark]:
    """Every second part is shaded."""
    return [Band("x", part.start, part.end, GREY, PART_OPACITY) for part in parts[1::2]]


def _part_names(parts: list[Part], height: float) -> list[Mark]:
    """The longest parts are named first, and a name that would touch another is left out."""
    labels: list[Text] = []
    for part in sorted(parts, key=lambda part: part.start - part.end):
        new = Text((part.start + part.end) / 2, height, part.name)
        letter = parts[-1].end / LETTERS_ACROSS
        if all(abs(new.x - old.x) > letter * (1 + len(new.text + old.text) / 2) for old in labels):
            labels.append(new)
    return list(labels)


def _clearance(team: Team, clearances: PlanClearances, parts: list[Part]) -> Subplot:
    """Of each robot and the object. A curve has a gap where no obstacle is near."""
    names = [*(robot.name for robot in team.robots), "object"]
    colours = [*robot_colours(len(team.robots)), INK]
    marks = _part_bands(parts)
    for distances, name, colour in zip(clearances.distances, names, colours):
        is_near = distances < clearances.horizon
        if is_near.any():
            marks.append(Line(clearances.t, np.where(is_near, distances, np.nan), colour, name))
    for (title, place), marker in zip(named_places(clearances).items(), PLACE_MARKERS):
        marks.append(_place_mark(place.time, place.distance, title, place, marker))
    top = 1.08 * max(clearances.distances[clearances.distances < clearances.horizon].max(), LEAST_CLEARANCE_SPAN)
    y = ChartAxis("distance (m)", limits=(-0.05 * top, top), least_span=LEAST_CLEARANCE_SPAN)
    return Subplot(marks, time_axis(clearances.t[-1], 1.0), y, legend="above")


def _binding_limits(team: Team, plan: Plan, motion: PlannedMotion, time: ChartAxis) -> Subplot:
    """A row for each limit, with a bar wherever it binds."""
    limits = list(plan.binding_times())
    rows = {limit: min(row, MOST_LIMITS) for row, limit in enumerate(limits)}
    names = [f"{kind.replace('_', ' ')}, {abridge(subject)}" for kind, subject in limits[:MOST_LIMITS]]
    if len(limits) > MOST_LIMITS:
        names.append("others")

    colours = dict(zip((robot.name for robot in team.robots), robot_colours(len(team.robots))))
    bars: dict[str, list[np.ndarray]] = {}  # by colour
    binding_row = np.full(len(motion.t), np.nan)
    for start, end, kind, subject in plan.binding:
        row = rows[kind, subject]
        top = row - BAR_HALF_HEIGHT
        bottom = row + BAR_HALF_HEIGHT
        colour = colours.get(subject.partition("/")[0], INK)
        bars.setdefault(colour, []).append(np.array([(start, top), (end, top), (end, bottom), (start, bottom)]))
        binding_row[(start <= motion.t) & (motion.t <= end)] = row

    marks = _part_bands(plan.parts)
    marks += [Polygons(outlines, colour, colour) for colour, outlines in bars.items()]
    marks.append(Line(motion.t, binding_row, width=0, name="limit"))  # unseen, but read under the cursor
    y = ChartAxis(limits=(len(names) - 0.4, -0.6), ticks=list(range(len(names))), names=names)
    return Subplot(marks, time, y, "The limit that binds")
