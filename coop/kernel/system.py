"""The records of a team: its robots, its grasps and its load. Vectors are in world axes unless a field says not."""

import math

from coop.kernel.compiler import Routine, inlined, invoke, kernel
from coop.kernel.record import Floats, Record, Spatials, Table
from coop.kernel.symmetric import Symmetric
from coop.kernel.vectors import (
    UP,
    Mat3,
    Spatial,
    Vec3,
    cross,
    point_acceleration,
    rotate_inertia,
    wrench_from,
)
from coop.kernel.world import GRAVITY


class Beam(Record):
    """A flexible link along its own x axis, with m modes and G nodes. The tables have one more row, for its tip."""

    q: Floats  # its part of the robot's
    v: Floats
    a: Floats
    along_y: int  # so many modes deflect it along y, and the rest along z
    total: float  # mass
    weights: Floats
    places: Floats
    shapes: Table  # φ
    stretch: Table  # H: m rows for each place
    slopes: Floats  # φ′ at the tip
    stiffness: Floats
    damping: Floats
    # Left by the outward pass
    deflection: Vec3  # where the tip is, in the beam's frame
    largest: float  # deflection, anywhere along it
    partials: Spatials
    motions: Spatials  # of the tip, for each mode
    momentum: Spatials  # of the beam's own mass, for each mode
    force: Floats  # on each mode, from that mass and the beam's strain
    mass: Table
    wrench: Spatial
    first_moment: Vec3
    second_moment: Mat3


class Link(Record):
    """A joint, which turns about or slides along its own z axis, or else a beam; and the body behind it."""

    flexible: bool
    beam: Beam
    coordinate: int  # the joint is at gear · q[coordinate] + shift, which covers mimic joints; a beam's first mode
    gear: float
    shift: float
    prismatic: bool
    offset: Vec3  # the joint's frame in its parent's
    orientation: Mat3
    mass: float  # the body, in the joint's frame
    centre: Vec3
    inertia: Mat3
    # Left by the outward pass. Moments are about the robot's `origin`.
    motion: Spatial
    wrench: Spatial
    first_moment: Vec3
    second_moment: Mat3


class Mechanism(Record):
    """One robot. Every kind of robot fills the same outputs, through its `dynamics` routine."""

    dynamics: Routine
    links: list[Link]
    tool_offset: Vec3
    tool_orientation: Mat3
    armature: Table  # a constant part of M, or empty
    mobile: bool  # its first three coordinates are x, y and yaw
    wheeled: bool  # and it cannot move along its own y axis
    start: int  # where its joints begin among the team's
    joints: int  # how many of its coordinates are joints. The rest are modes, which nothing drives
    first_mode: int  # among the team's
    q: Floats  # a rigid robot's are views of the team's; a flexible one's are gathered from them
    v: Floats
    a: Floats
    # Outputs
    origin: Vec3  # the point of the floor under the base
    mass_matrix: Table
    bias: Floats  # C q̇ + G
    jacobian: Spatials  # a column of J for each coordinate
    momentum: Spatials  # the whole robot's momentum for each unit velocity
    support: Spatial  # the wrench from the ground when q̈ = 0 and the tool is free
    tool_position: Vec3
    tool_rotation: Mat3
    tool_twist: Spatial
    tool_acceleration: Spatial  # J̇ q̇


class Load(Record):
    """The object. Its pose and twist are those of its true centre of mass."""

    mass: float
    centre: Vec3  # in its own axes: zero in the plant, a controller's misjudgement in a model
    inertia: Mat3
    position: Vec3
    rotation: Mat3
    twist: Spatial
    acceleration: Spatial
    push: Spatial
    world_centre: Vec3
    world_inertia: Mat3


class Grasp(Record):
    """Where a robot meets the object."""

    robot: Mechanism
    rows: int  # how many rows of J q̇ = A ν it holds: 6, 3 (ball joint) or 0 (let go)
    offset: Vec3  # the grasp frame in the object's
    orientation: Mat3
    compliant: bool  # a spring and a damper stand in for the constraint
    stiffness: float
    damping: float
    angular_stiffness: float
    angular_damping: float
    share: float
    push: Spatial  # on the tool
    lever: Vec3  # r, from the centre of mass
    gap: Spatial  # tool − grasp frame
    gap_rate: Spatial
    wrench: Spatial  # F, on the object
    shared: Spatial  # its part of the wrench last given to `share_out`
    # The plant's work space
    factor: Table
    reduced_jacobian: Spatials
    reduced_force: Floats
    reduced_axle: Floats
    axle_mobility: float
    centripetal: float
    mobility: Symmetric
    drift: Spatial  # `mismatch` with no force on the robot
    mismatch: Spatial
    residual: Spatial


class System(Record):
    """A team: the plant is one, and the controller's model another."""

    grasps: list[Grasp]  # one for each robot; with no object, none holds
    has_load: bool
    load: Load
    q: Floats
    v: Floats
    a: Floats
    beams: list[Beam]
    modes: Floats
    mode_rates: Floats
    mode_accelerations: Floats
    force: Floats  # the generalised force on the robots: motors less friction
    non_squeezing: bool
    stabilisation: float  # 1/s, the rate at which a gap is closed
    inertia: Symmetric
    factorised: bool  # at the present state


@inlined
def heading(robot: Mechanism) -> tuple[float, float]:
    return math.cos(robot.q[2]), math.sin(robot.q[2])


@kernel
def remove_sideways(robot: Mechanism, vector: Floats, at: int) -> None:
    """Keep only the forward part of a wheeled base's x and y entries."""
    c, s = heading(robot)
    forward = c * vector[at] + s * vector[at + 1]
    vector[at], vector[at + 1] = c * forward, s * forward


@kernel
def _gather(system: System, robot: Mechanism) -> None:
    for i in range(robot.joints):
        robot.q[i], robot.v[i] = system.q[robot.start + i], system.v[robot.start + i]
    for i in range(robot.joints, len(robot.q)):
        mode = robot.first_mode + i - robot.joints
        robot.q[i], robot.v[i] = system.modes[mode], system.mode_rates[mode]


@kernel
def scatter_accelerations(system: System, robot: Mechanism) -> None:
    for i in range(robot.joints):
        system.a[robot.start + i] = robot.a[i]
    for i in range(robot.joints, len(robot.q)):
        system.mode_accelerations[robot.first_mode + i - robot.joints] = robot.a[i]


@kernel
def update_robots(system: System) -> None:
    system.factorised = False
    for grasp in system.grasps:
        robot = grasp.robot
        if robot.joints < len(robot.q):
            _gather(system, robot)
        if robot.wheeled:
            remove_sideways(robot, robot.v, 0)
            system.v[robot.start], system.v[robot.start + 1] = robot.v[0], robot.v[1]
        invoke(robot.dynamics, robot)


@kernel
def update_load(system: System) -> None:
    load = system.load
    load.world_centre = load.rotation @ load.centre
    load.world_inertia = rotate_inertia(load.rotation, load.inertia)
    for grasp in system.grasps:
        grasp.lever = load.rotation @ grasp.offset


@kernel
def load_wrench(load: Load, acceleration: Spatial) -> Spatial:
    """M_t ν̇ + C_t ν + G_t"""
    w = load.twist.angular
    force = (point_acceleration(load.twist, acceleration, load.world_centre).linear + UP * GRAVITY) * load.mass
    moment = load.world_inertia @ acceleration.angular + cross(w, load.world_inertia @ w)
    return wrench_from(Spatial(force, moment), load.world_centre)


@inlined
def held_part(grasp: Grasp, x: Spatial) -> Spatial:
    return Spatial(x.linear * (1.0 if grasp.rows > 0 else 0.0), x.angular * (1.0 if grasp.rows > 3 else 0.0))
