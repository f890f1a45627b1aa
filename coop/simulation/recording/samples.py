"""Setting up the kernel's monitor, and reading the result's arrays out of it."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from coop.errors import InputError
from coop.kernel.constants import GRAVITY
from coop.kernel.integrate.monitor import Excuse, Follower, Footprint, Monitor, Samples, Watch
from coop.kernel.integrate.saving import save
from coop.kernel.integrate.watching import watch
from coop.kernel.jit.memory import constant
from coop.model.layout import consecutive
from coop.model.team import Team
from coop.robot.beams.flexure import SMALL_DEFLECTION
from coop.robot.robot import RobotModel
from coop.simulation.closed_loop import ClosedLoop
from coop.simulation.recording.contact_log import contact_arrays, new_contact_log, reading_count
from coop.simulation.recording.metrics import new_metrics
from coop.simulation.records.odometry import measured_coordinates

MAX_RESULT_BYTES = 2 << 30
LIMIT_SLACK = 1e-9
RANGE_SLACK = 1e-7  # m or rad: the solver's own error moves a joint that rests at the end of its range nearly so far


def _watch(limit: np.ndarray) -> Watch:
    times = {name: np.full(len(limit), math.nan) for name in ("peak_time", "passed")}
    return Watch(limit=limit, peak=np.full(len(limit), -math.inf), **times)


def _limit_watches(team: Team) -> dict[str, Any]:
    """The monitor's fields for the limits of joints and bases."""
    lower, upper, speed = np.array([[j.lower, j.upper, j.speed_limit] for _, j in team.moving_joints], float).T
    least, most = team.torque_range
    uneven = np.flatnonzero(least != -most)
    even = np.where(least == -most, most, math.inf) * (1 + LIMIT_SLACK)
    limits = {"upper": upper + RANGE_SLACK, "lower": RANGE_SLACK - lower, "speed": speed + LIMIT_SLACK}
    limits |= {"torque": np.full(len(even), math.inf), "demand": even}
    limits |= {"upper_torque": most[uneven] + LIMIT_SLACK, "lower_torque": LIMIT_SLACK - least[uneven]}
    bounded = np.flatnonzero(np.isfinite(team.acceleration_limit))
    limits["acceleration"] = team.acceleration_limit[bounded] * (1 + LIMIT_SLACK)
    for name in vars(team.robots[0].base.limits):
        limits[f"base_{name}"] = np.array([getattr(r.base.limits, name) for r in team.robots]) * (1 + LIMIT_SLACK)
    followers = [Follower(coordinate=own.coordinate, gear=own.gear, shift=own.shift) for own in team.followers]
    watches = {name: _watch(limit) for name, limit in limits.items()}
    return {"uneven": uneven, "bounded": bounded, "followers": followers} | watches


def _grasp_watches(team: Team) -> dict[str, Watch]:
    """The monitor's fields for what the grasps and the object bear."""
    specs = [arm.grasp for robot in team.robots for arm in robot.arms]
    unlimited = [None] * len(specs)
    limits: dict[str, Sequence[float | None]] = {
        "gap": unlimited,
        "grasp_force": unlimited,
        "internal_force": unlimited,
        "gripper_force": [spec.force_limit for spec in specs],
        "gripper_torque": [spec.torque_limit for spec in specs],
        "object_force": [team.internal_force_limit] * len(specs),
    }
    return {name: _watch(np.array([limit or math.inf for limit in own])) for name, own in limits.items()}


def _footprint(robot: RobotModel) -> Footprint:
    corners = robot.base.footprint
    if corners is None:
        return Footprint(edges=np.zeros((0, 3)))
    normals = (np.roll(corners, -1, axis=0) - corners) @ [[0, -1], [1, 0]]
    normals = normals / np.linalg.norm(normals, axis=1, keepdims=True)
    return Footprint(edges=np.column_stack([normals, (normals * corners).sum(axis=1)]))


def sample_widths(loop: ClosedLoop) -> dict[str, int]:
    n = len(loop.plant.q)
    l = len(loop.plant.grasps)
    m = len(loop.context.error)
    widths = dict.fromkeys(("q", "v", "a", "tau"), n) | {
        "error": m,
        "error_rate": m,
        "tip_margin": len(loop.plant.members),
    }
    if loop.plant.has_object:
        widths |= {"object_position": 3, "object_quaternion": 4, "object_twist": 6, "object_acceleration": 6}
        widths |= {"wrench": 6 * l, "internal_wrench": 6 * l, "grasp_gap": l}
    widths |= dict.fromkeys(("modes", "mode_rates"), len(loop.plant.modes))
    widths["joint_deflection"] = loop.layout.sizes["deflections"]
    widths["odometry"] = loop.layout.sizes["odometry"]
    widths["effect_signals"] = len(loop.effects.record.signals)
    widths["contact"] = reading_count(loop.model)
    return widths | {"tip_deflection": 2 * len(loop.plant.beams), "signals": len(loop.law.signals)}


def new_samples(loop: ClosedLoop, count: int) -> Samples:
    widths = sample_widths(loop)
    parameters = loop.parameters
    size = 8 * count * (sum(widths.values()) + 1)
    if size > MAX_RESULT_BYTES:
        raise InputError(
            f"duration = {parameters.duration:g} with simulation.output_step = {parameters.solver.output_step:g} is "
            f"too long to store: {count:,} samples need {size / 2**30:.3g} GB, and the limit is "
            f"{MAX_RESULT_BYTES >> 30} GB; shorten the run or lengthen simulation.output_step"
        )
    return Samples(t=np.zeros(count), **{name: np.zeros((count, width)) for name, width in widths.items()})


def new_monitor(loop: ClosedLoop) -> Monitor:
    """Its samples, its signals and its limit of singularity are for each run to set."""
    team = loop.model.team
    l = len(loop.model.team.robots)
    m = len(loop.context.error)
    payloads = np.array([GRAVITY * (robot.payload or math.inf) for robot in team.robots for _ in robot.arms])
    friction = team.unsimulated_friction
    return Monitor(
        loop=loop.record,
        watch=watch,
        save=save,
        excused_distance=Excuse(),
        excused_angle=Excuse(),
        metrics=new_metrics(loop),
        error=np.zeros(m),
        error_rate=np.zeros(m),
        late_error=np.zeros(2 if loop.plant.has_object else m),
        bases=np.array([span.start for robot, span in zip(team.robots, team.slices) if robot.mobile], np.int64),
        dry_friction=constant(friction if friction.any() else np.zeros(0)),
        payload=_watch(payloads),
        tipping=_watch(np.zeros(l)),
        singularity=_watch(np.zeros(l)),
        bending=_watch(np.array([SMALL_DEFLECTION * beam.places[-1] for beam in loop.plant.beams])),
        footprints=list(map(_footprint, team.robots)),
        margins=np.zeros(l),
        contact=new_contact_log(loop),
        redundancies=loop.redundancies,
        **_limit_watches(team),
        **_grasp_watches(team),
    )


def _named_signals(table: np.ndarray, shapes: dict[str, tuple[int, ...]]) -> dict[str, np.ndarray]:
    arrays = {}
    for (name, shape), columns in zip(shapes.items(), consecutive(map(math.prod, shapes.values()))):
        key = name if name == "lyapunov" and not shape else f"signal_{name}"
        arrays[key] = table[:, columns].reshape(len(table), *shape)
    return arrays


def read_arrays(loop: ClosedLoop, samples: Samples) -> dict[str, np.ndarray]:
    count = samples.count
    team = loop.model.team
    arrays = {name: getattr(samples, name)[:count] for name in ("t", *sample_widths(loop))}
    arrays["joint_names"] = np.array(team.joint_names)
    arrays["robot_names"] = np.array([robot.name for robot in team.robots])
    if loop.plant.has_object:
        arrays["object_quaternion"] /= np.linalg.norm(arrays["object_quaternion"], axis=1, keepdims=True)
        for name in ("wrench", "internal_wrench"):
            arrays[name] = arrays[name].reshape(count, len(team.grasps), 6)
        arrays["grasp_names"] = np.array(team.grasp_names)
    if team.mode_names:
        arrays["tip_deflection"] = arrays["tip_deflection"].reshape(count, len(team.beam_names), 2)
        arrays["mode_names"] = np.array(team.mode_names)
        arrays["beam_names"] = np.array(team.beam_names)
    else:
        del arrays["modes"], arrays["mode_rates"], arrays["tip_deflection"]
    if (deflection := arrays.pop("joint_deflection")).shape[1]:
        arrays["motor_q"] = arrays["q"].copy()
        arrays["motor_q"][:, loop.drives.elastic] += deflection
    if (drifts := arrays.pop("odometry")).shape[1]:
        arrays["odometry_q"] = measured_coordinates(loop.drives.odometers, arrays["q"], drifts)
    arrays |= contact_arrays(loop.model, arrays.pop("contact"))
    arrays |= _named_signals(arrays.pop("effect_signals"), loop.effects.signal_shapes)
    arrays |= _named_signals(arrays.pop("signals"), loop.law.signal_shapes)
    if "lyapunov" not in arrays:
        arrays["lyapunov"] = loop.law.controller.lyapunov_function(arrays["error"], arrays["error_rate"])
    constants = np.array([actuator.motor_constant for actuator in loop.model.actuators])
    if (constants != 1).any():
        arrays["input"] = arrays["tau"] / constants
    if any(robot.wheeled for robot in team.robots):
        arrays["wheel_torque"] = np.zeros((count, len(team.robots), 2))
    for i, (robot, span) in enumerate(zip(team.robots, team.slices)):
        if robot.wheeled:
            yaw = arrays["q"][:, span.start + 2]
            fx, fy, moment = arrays["tau"][:, span][:, :3].T
            drive = (fx * np.cos(yaw) + fy * np.sin(yaw)) / 2
            turn = moment / robot.track
            arrays["wheel_torque"][:, i] = robot.wheel_radius * np.column_stack([drive - turn, drive + turn])
    return arrays
