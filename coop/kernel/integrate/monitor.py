"""The records of what is kept of a run: extremes over every step, and the saved samples."""

from coop.kernel.control.helpers import Redundancy
from coop.kernel.integrate.closed_loop import LoopRecord
from coop.kernel.integrate.contact_log import ContactLog
from coop.kernel.integrate.metrics import Metrics
from coop.kernel.jit.compiler import inlined
from coop.kernel.jit.record import Fixed, Flag, Floats, Index, Indices, Kept, Output, Record, Table
from coop.kernel.jit.routine import Routine
from coop.kernel.math.scalars import maximum, select, surely


class Watch(Record):
    """For each of several quantities: its largest value and when, and when it first passed its limit (NaN if never)."""

    limit: Fixed[Floats]
    peak: Kept[Floats]
    peak_time: Kept[Floats]
    passed: Kept[Floats]


class Excuse(Record):
    """The part of an error that the start or the reference has made, and that the plant has not made by moving away."""

    error: Kept[float]  # its size at the last step
    now: Kept[float]
    most: float


class Follower(Record):
    """A mimic joint, at gear · q[coordinate] + shift."""

    coordinate: Index
    gear: Fixed[float]
    shift: Fixed[float]


class Footprint(Record):
    """A convex polygon in the base's frame. A point p is inside where n · p ≤ d, for each edge's row (n, d)."""

    edges: Fixed[Table]  # none, if it is not known


class Samples(Record):
    count: int
    t: Floats
    q: Table
    v: Table
    a: Table
    tau: Table
    error: Table
    error_rate: Table
    object_position: Table
    object_quaternion: Table
    object_twist: Table
    object_acceleration: Table
    wrench: Table
    internal_wrench: Table
    grasp_gap: Table
    tip_margin: Table
    modes: Table
    mode_rates: Table
    tip_deflection: Table
    joint_deflection: Table
    odometry: Table
    signals: Table
    effect_signals: Table
    contact: Table


class Monitor(Record):
    loop: LoopRecord
    watch: Routine
    save: Routine
    brief: Flag  # whether it watches only the error, which can end a run that is to have no result
    error: Output[Floats]  # the true error, which noise does not touch
    error_rate: Output[Floats]
    distance: float  # its size in position, or the largest joint error
    angle: float
    t: float
    # Over every step
    max_distance: Kept[float]
    max_angle: Kept[float]
    excused_distance: Excuse
    excused_angle: Excuse
    metrics: Metrics
    settling_time: Kept[float]
    late_start: Fixed[float]  # of the run's last tenth, which decides whether it is on target
    late_error: Kept[Floats]  # the largest since then: the distance and the angle, or with no object each joint's error
    bases: Indices  # the x coordinate of each mobile base
    base_force_square: Kept[float]  # the largest that the motors of any of them gave, in the plane
    upper: Watch  # q, for each coordinate and then for each of `followers`
    lower: Watch  # −q
    speed: Watch
    followers: list[Follower]
    bounded: Indices  # the coordinates that have a limit of acceleration
    acceleration: Watch  # for each of those
    torque: Watch  # |τ| as the motors give it, for each coordinate
    dry_friction: Fixed[Floats]  # of each coordinate, where the limits allow for it but the plant lacks it; or empty
    demand: Watch  # what is held against the limit: that, or under saturation what is asked, with the dry friction
    uneven: Indices  # the coordinates whose range of torque is not symmetric
    upper_torque: Watch  # the demand for each of those, with its sign
    lower_torque: Watch  # minus that
    base_speed: Watch  # for each robot, if its base has any limit
    base_acceleration: Watch
    base_force: Watch  # this and the two torques are demands
    base_yaw_speed: Watch
    base_yaw_acceleration: Watch
    base_yaw_torque: Watch
    base_wheel_speed: Watch
    base_wheel_torque: Watch
    gap: Watch  # for each grasp
    grasp_force: Watch
    internal_force: Watch
    payload: Watch  # the load that the arm bears. This and the next three leave out rigid impacts
    gripper_force: Watch
    gripper_torque: Watch
    object_force: Watch  # the internal one
    tipping: Watch  # for each robot, minus its tip-over margin
    bending: Watch  # for each beam, its largest deflection
    peak_deflection: float  # of any tip
    footprints: list[Footprint]
    margins: Output[Floats]
    contact: ContactLog  # it has no readings if nothing can touch
    # Over the saved samples
    singularity: Watch  # minus the smallest singular value, where it is past the limit
    redundancies: list[Redundancy]
    signals: Floats
    samples: Samples


@inlined
def note(watch: Watch, i: int, value: float, t: float) -> None:
    peak = watch.peak[i]
    if surely(value <= peak):
        return
    passes = (value > watch.limit[i]) & (watch.limit[i] >= peak)
    watch.passed[i] = select(passes, t, watch.passed[i])
    watch.peak_time[i] = select(value > peak, t, watch.peak_time[i])
    watch.peak[i] = maximum(peak, value)
