"""The charts of one run."""

import dataclasses
import math
from collections.abc import Callable

import numpy as np
from scipy.spatial.transform import Rotation

from coop.errors import InputError
from coop.result import Result
from coop.studies.rows.metrics import error_noise
from coop.views.charts.chart import Band, Chart, Line
from coop.views.charts.panels import Panel, time_chart
from coop.views.common.colours import ALARM, DASHES, FAINT, INK, ORANGE, robot_colour, series_colour, series_dash
from coop.views.common.motion import HUGE, desired_motion, magnitude, object_motion, team_of

# They are no robot's colours, and light enough for dashes to show on them.
POSITION_COLOURS = {"x": "#ee8866", "y": "#bbcc33", "z": "#9988dd"}
ANGLE_COLOURS = {"roll": "#e87fc0", "pitch": "#3dbb8f", "yaw": "#6fbfff"}

MOST_ARM_PANELS = 18
MOST_SIGNAL_CURVES = 64
MOST_SIGNAL_LABELS = 12
MOST_CONE_USE = 5  # times the friction cone; more would flatten the rest of the curve
GIMBAL_LOCK = 1e-6  # the cosine of a pitch that counts as a right angle


def tracking(result: Result) -> Chart:
    if result.scenario.object is None:
        return dataclasses.replace(joints(result), name="tracking", title="Tracking")
    actual = object_motion(result)
    desired = desired_motion(result)
    angles = _roll_pitch_yaw(actual.rotation)
    desired_angles = _roll_pitch_yaw(desired.rotation)
    whole_turns = np.round((angles[:1] - desired_angles[:1]) / math.tau)
    desired_angles += math.tau * whole_turns

    position = _components(result, POSITION_COLOURS, actual.position, desired.position)
    orientation = _components(result, ANGLE_COLOURS, angles, desired_angles)
    panels = [
        Panel("position", "m", position, own_legend=True),
        Panel("orientation", "rad", orientation, own_legend=True),
    ]
    return time_chart(result, "tracking", "Tracking", panels)


def joints(result: Result) -> Chart:
    """Under a reference for the object alone, a base has no desired motion, and an arm only a posture to keep near."""
    team = team_of(result)
    q = result.q.clip(-HUGE, HUGE)
    if result.scenario.object is None:
        q_desired = q + result.error.clip(-HUGE, HUGE)
    else:
        q_desired = _required(result, "q_desired", "a run by this release")
    has_joint_reference = result.scenario.object is None or result.scenario.reference.type in ("joints", "plan")

    def lines(i: int, column: int) -> list[Line]:
        actual = _robot_line(result, i, q[:, column])
        if has_joint_reference:
            return [actual, _desired_line(result, q_desired[:, column], actual.label)]
        if column - team.slices[i].start >= team.robots[i].arm.start:
            return [actual, _desired_line(result, q_desired[:, column], actual.label, "posture")]
        return [actual]

    note = ""
    if not has_joint_reference:
        note = "The reference is the object's. Each arm only keeps as near to its posture as that allows."
    panels = _joint_panels(result, lines, revolute_unit="rad", prismatic_unit="m")
    return time_chart(result, "joints", "Joints", panels, columns=3, note=note)


def error(result: Result) -> Chart:
    noise = error_noise(result.scenario)
    if result.scenario.object is None:
        panels = [
            Panel("largest error in position", "m", _largest_joint_errors(result, sliding=True), noise),
            Panel("largest error in angle", "rad", _largest_joint_errors(result, sliding=False), noise),
        ]
    else:
        panels = [
            Panel("position error", "m", [Line(result.t, magnitude(result.error[:, :3]))], noise),
            Panel("orientation error", "rad", [Line(result.t, magnitude(result.error[:, 3:]))], noise),
        ]
    return time_chart(result, "error", "Error", [panel for panel in panels if panel.lines])


def torques(result: Result) -> Chart:
    def lines(i: int, column: int) -> list[Line]:
        return [_robot_line(result, i, result.tau[:, column])]

    panels = _joint_panels(result, lines, revolute_unit="N·m", prismatic_unit="N")
    return time_chart(result, "torques", "Joint torques", panels, columns=3)


def wrenches(result: Result, magnitudes: bool = False) -> Chart:
    panels = _wrench_panels(result, "wrench", "grasp", magnitudes)
    return time_chart(result, "wrenches", "Grasp wrenches, on the object, in world axes", panels, columns=3)


def internal_wrenches(result: Result, magnitudes: bool = False) -> Chart:
    panels = _wrench_panels(result, "internal_wrench", "internal", magnitudes)
    return time_chart(result, "internal_wrenches", "Internal wrenches", panels, columns=3)


def lyapunov(result: Result) -> Chart:
    rises = result.summary.lyapunov_rises or []
    bands = [Band("x", start, end, ORANGE, opacity=0.25) for start, end, _ in rises]
    name = "Lyapunov function V, rises shaded" if rises else "Lyapunov function V"
    panel = Panel(name, "", [Line(result.t, result.lyapunov)], _lyapunov_noise(result), bands=bands)
    return time_chart(result, "lyapunov", "Lyapunov function", [panel])


def signals(result: Result) -> Chart:
    panels = [_signal_panel(result, name, values) for name, values in _recorded_signals(result).items()]
    if not panels:
        raise InputError("this run has no signals to plot: its control law records none")
    return time_chart(result, "signals", "The law's signals", panels, columns=1 if len(panels) <= 4 else 2)


def wheel_torques(result: Result) -> Chart:
    torque = _required(result, "wheel_torque", "a differential base")
    wheeled = [i for i, robot in enumerate(result.scenario.robots) if robot.base.type == "differential"]
    panels = []
    for k, side in enumerate(("left", "right")):
        lines = [_robot_line(result, i, torque[:, i, k]) for i in wheeled]
        panels.append(Panel(f"{side} wheel", "N·m", lines))
    return time_chart(result, "wheel_torques", "Wheel torques", panels, columns=2)


def tip_margin(result: Result) -> Chart:
    margin = _required(result, "tip_margin", "a mobile base with a size")
    lines = [_robot_line(result, i, column) for i, column in enumerate(margin.T) if column.any()]
    return time_chart(result, "tip_margin", "Tipping", [Panel("margin against tipping", "m", lines)])


def grasp_gap(result: Result) -> Chart:
    lines = _grasp_lines(result, _required(result, "grasp_gap", "an [object]"))
    panel = Panel("gap from tool to grasp point", "m", lines, error_noise(result.scenario))
    return time_chart(result, "grasp_gap", "Grasp gap", [panel])


def grip(result: Result) -> Chart:
    normal_force = _required(result, "normal_force", "a grasp with a friction")
    grasps = result.scenario.grasps.values()

    def lines(values: np.ndarray) -> list[Line]:
        return [line for line, grasp in zip(_grasp_lines(result, values), grasps) if grasp.friction is not None]

    cone_percent = 100 * result["cone_use"].clip(max=MOST_CONE_USE)
    cone_edge = Line(result.t, np.full_like(result.t, 100), ALARM, "the cone's edge", "--", width=0.9, guide=True)
    panels = [
        Panel("normal force", "N", lines(normal_force)),
        Panel("friction cone used", "%", [*lines(cone_percent), cone_edge, _zero_line(result)]),
    ]
    if any(grasp.type == "friction" for grasp in grasps):
        panels.append(Panel("slip", "m", lines(result["slip"])))
    return time_chart(result, "grip", "Grip", panels)


def contact(result: Result) -> Chart:
    forces = _required(result, "contact_force", "plant.contact")
    names = result["contact_names"]
    touched = np.flatnonzero(forces.any(axis=(0, 2)))

    def lines(values: np.ndarray) -> list[Line]:
        return [
            Line(result.t, values[:, support], series_colour(k), str(names[support]), series_dash(k))
            for k, support in enumerate(touched)
        ]

    panels = [
        Panel("vertical force", "N", lines(forces[..., 2])),
        Panel("horizontal force", "N", lines(magnitude(forces[..., :2]))),
    ]
    return time_chart(result, "contact", "Contact with the floor and obstacles", panels)


def deflection(result: Result) -> Chart:
    tips = _required(result, "tip_deflection", "a link with a beam")
    beams = [(i, span) for i, flexure in enumerate(team_of(result).flexures) for span in flexure.spans]
    lines: dict[str, list[Line]] = {}
    for beam, (i, span) in enumerate(beams):
        for axis in np.flatnonzero(span.beam.modes):
            name = f"{span.link}, along {'yz'[axis]}"
            if name not in lines and len(lines) >= MOST_ARM_PANELS:
                name = "later links"
            lines.setdefault(name, [_zero_line(result)]).append(_robot_line(result, i, tips[:, beam, axis]))
    panels = [Panel(name, "m", own) for name, own in lines.items()]
    columns = {1: 1, 2: 1, 4: 2}.get(len(panels), 3)
    return time_chart(result, "deflection", "Tip deflections", panels, columns)


# By the names of their files, in the order of a page.
CHARTS: dict[str, Callable[[Result], Chart]] = {
    "tracking": tracking,
    "error": error,
    "deflection": deflection,
    "joints": joints,
    "torques": torques,
    "wheel_torques": wheel_torques,
    "wrenches": wrenches,
    "internal_wrenches": internal_wrenches,
    "grasp_gap": grasp_gap,
    "grip": grip,
    "contact": contact,
    "lyapunov": lyapunov,
    "signals": signals,
    "tip_margin": tip_margin,
}


def charts_of(result: Result) -> list[Chart]:
    """Every chart that has something to show of this run."""
    arrays = result.arrays
    grasps = result.scenario.grasps.values()
    wanted = {
        "error": result.has_target,
        "joints": "q_desired" in arrays and result.scenario.object is not None,
        "lyapunov": not result.summary.open_loop,
        "deflection": "tip_deflection" in arrays,
        "wheel_torques": "wheel_torque" in arrays,
        "wrenches": "wrench" in arrays,
        "internal_wrenches": "internal_wrench" in arrays,
        "grasp_gap": "grasp_gap" in arrays and any(grasp.is_elastic for grasp in grasps),
        "grip": "normal_force" in arrays,
        "contact": "contact_force" in arrays and bool(result["contact_force"].any()),
        "signals": bool(_recorded_signals(result)),
        "tip_margin": "tip_margin" in arrays and bool((result.tip_margin < 0).any()),
    }
    return [chart(result) for name, chart in CHARTS.items() if wanted.get(name, True)]


def _required(result: Result, array: str, needs: str) -> np.ndarray:
    if array not in result.arrays:
        raise InputError(f"this run has no {array} to plot: that needs {needs}")
    return result[array]


def _robot_line(result: Result, i: int, values: np.ndarray) -> Line:
    """In a small team each robot has its own dashes too, so that equal curves all show."""
    count = len(result.scenario.robots)
    colour = robot_colour(i, count)
    name = str(result.scenario.robots[i].name)
    if count <= len(DASHES):
        return Line(result.t, values, colour, name, DASHES[i], width=1.7, rank=i)
    return Line(result.t, values, colour, name, "-", width=1.1, rank=i)


def _desired_line(result: Result, values: np.ndarray, owner: str, label: str = "desired") -> Line:
    return Line(result.t, values, INK, label, "--", width=0.9, name=f"{owner}, {label}", owner=owner)


def _zero_line(result: Result) -> Line:
    return Line(result.t, np.zeros_like(result.t), FAINT, width=0.8, guide=True)


def _components(result: Result, colours: dict[str, str], actual: np.ndarray, desired: np.ndarray) -> list[Line]:
    """Three curves, and then their desired ones."""
    lines = []
    for values, (label, colour) in zip(actual.T, colours.items()):
        lines.append(Line(result.t, values, colour, label, width=2.2, rank=0))
    for values, label in zip(desired.T, colours):
        lines.append(_desired_line(result, values, label))
    return lines


def _roll_pitch_yaw(rotation: Rotation) -> np.ndarray:
    """K × 3, without jumps of a whole turn. Where the pitch is a right angle the roll is zero."""
    R = rotation.as_matrix()
    cos_pitch = np.hypot(R[:, 0, 0], R[:, 1, 0])
    regular = cos_pitch > GIMBAL_LOCK
    roll = np.where(regular, np.arctan2(R[:, 2, 1], R[:, 2, 2]), 0)
    pitch = np.arctan2(-R[:, 2, 0], cos_pitch)
    yaw = np.where(regular, np.arctan2(R[:, 1, 0], R[:, 0, 0]), np.arctan2(-R[:, 0, 1], R[:, 1, 1]))
    return np.unwrap(np.column_stack([roll, pitch, yaw]), axis=0)


def _joint_panels(
    result: Result, lines_of: Callable[[int, int], list[Line]], revolute_unit: str, prismatic_unit: str
) -> list[Panel]:
    """A panel for each base coordinate and each place in an arm, which all the robots share.

    `lines_of` is given a robot's number and a column of q.
    """
    team = team_of(result)
    groups: dict[tuple[int, bool], list[tuple[int, int, str]]] = {}
    for i, (robot, span) in enumerate(zip(team.robots, team.slices)):
        for j, name in enumerate(robot.names):
            place = min(j - robot.arm.start + 1, MOST_ARM_PANELS)  # 1 for an arm's first joint, and less in a base
            groups.setdefault((place, bool(robot.sliding[j])), []).append((i, span.start + j, name))

    panels = []
    for (place, sliding), members in sorted(groups.items()):
        names = {name for _, _, name in members}
        lines = []
        for i, column, name in members:
            for line in lines_of(i, column):
                if len(names) > 1:
                    line = dataclasses.replace(line, name=f"{line.name or line.label}: {name}")
                lines.append(line)
        panels.append(Panel(_joint_heading(names, place), prismatic_unit if sliding else revolute_unit, lines))
    return panels


def _joint_heading(names: set[str], place: int) -> str:
    if len(names) == 1:
        return next(iter(names))
    if place == MOST_ARM_PANELS:
        return f"joint {place} and later"
    return f"joint {place}"


def _largest_joint_errors(result: Result, sliding: bool) -> list[Line]:
    """A line for each robot that has joints of this kind."""
    team = team_of(result)
    lines = []
    for i, (robot, span) in enumerate(zip(team.robots, team.slices)):
        errors = result.error[:, span][:, robot.sliding == sliding]
        if errors.shape[1]:
            lines.append(_robot_line(result, i, np.abs(errors).max(axis=1)))
    return lines


def _grasp_lines(result: Result, values: np.ndarray) -> list[Line]:
    """An arm has its robot's colour. Where a robot has several, each arm of the team has its own dashes."""
    robots = result.scenario.robots
    arms = [(i, label) for i, robot in enumerate(robots) for label in robot.named_arms]
    has_named_arms = any(robot.arms for robot in robots)
    lines = []
    for k, ((i, label), column) in enumerate(zip(arms, values.T)):
        line = _robot_line(result, i, column)
        if has_named_arms:
            line = dataclasses.replace(line, label=label, owner=line.label, dash=DASHES[k % len(DASHES)], rank=k)
        lines.append(line)
    return lines


def _wrench_panels(result: Result, array: str, prefix: str, magnitudes: bool) -> list[Panel]:
    wrench = _required(result, array, "an [object]")
    panels = []
    for kind, unit, vectors in (("force", "N", wrench[..., :3]), ("moment", "N·m", wrench[..., 3:])):
        if magnitudes:
            panels.append(Panel(f"{prefix} {kind}", unit, _grasp_lines(result, magnitude(vectors))))
        else:
            for k, axis in enumerate("xyz"):
                panels.append(Panel(f"{prefix} {kind} {axis}", unit, _grasp_lines(result, vectors[..., k])))
    return panels


def _lyapunov_noise(result: Result) -> float:
    """The most that V reaches while the error and its rate are only noise, if that is next to nothing."""
    noise = error_noise(result.scenario)
    quiet = (magnitude(result.error) < noise) & (magnitude(result.error_rate) < 10 * noise)
    most = np.abs(result.lyapunov[quiet]).max(initial=noise**2)
    if most < noise / 100:
        return 10.0 ** math.ceil(math.log10(most) - 1e-9)
    return noise**2


def _recorded_signals(result: Result) -> dict[str, np.ndarray]:
    """The signals of the law and the effects, but for empty ones, and a path that the animation shows."""
    return {
        name.removeprefix("signal_"): values
        for name, values in result.arrays.items()
        if name.startswith("signal_") and math.prod(values.shape[1:]) > 0
        if not (name == "signal_predicted_path" and values.shape[2:] == (3,))
    }


def _signal_panel(result: Result, name: str, values: np.ndarray) -> Panel:
    entries = list(np.ndindex(values.shape[1:]))
    lines = []
    for k, entry in enumerate(entries[:MOST_SIGNAL_CURVES]):
        index = str(list(entry)) if len(entries) > 1 else ""
        label = index if len(entries) <= MOST_SIGNAL_LABELS else ""
        lines.append(Line(result.t, values[:, *entry], series_colour(k), label, series_dash(k), name=index))
    if len(lines) < len(entries):
        name += f", first {len(lines)}"
    return Panel(name, "", lines, own_legend=True)
