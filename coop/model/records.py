"""From a team to the kernel's records of it."""

from collections.abc import Iterable, Sequence

import numpy as np

from coop.kernel.control.helpers import Redundancy
from coop.kernel.control.resolution import find_singular_values, is_regular
from coop.kernel.dynamics import system as kernel
from coop.kernel.dynamics.actuation import Actuators
from coop.kernel.dynamics.traction import Traction
from coop.kernel.jit.record import assign
from coop.kernel.math.polynomial import PiecewisePolynomial
from coop.kernel.math.symmetric import new_symmetric
from coop.model.cables import pulls_at_rest
from coop.model.contact.pads import moment_weight
from coop.model.links import robot_record
from coop.model.parts import ArmGrasp, RigidBody
from coop.model.team import Team
from coop.robot.robot import RobotModel


def system_record(team: Team, robots: Sequence[kernel.Robot], state: Iterable[np.ndarray]) -> kernel.System:
    """With an object and grasps of its own. `state` has the q, v and a of the team that `robots` belong to."""
    members = []
    for robot in robots:
        grasps = [
            kernel.Grasp(tool=tool, at=6 * k, orientation=np.eye(3), held_jacobian=np.zeros((robot.joints, 6)))
            for k, tool in enumerate(robot.tools)
        ]
        members.append(kernel.Member(robot=robot, grasps=grasps))
    grasps = [grasp for member in members for grasp in member.grasps]
    for record, grasp in zip(grasps, team.grasps):
        assign(record, rows=grasp.rows, offset=grasp.position, orientation=grasp.rotation)
        assign(record, axis=grasp.axis, moment_weight=moment_weight(grasp))
    _add_cables(grasps, team)
    q, v, a = state
    body = kernel.Body(rotation=np.eye(3))
    return kernel.System(members=members, grasps=grasps, has_object=bool(team.bodies), body=body, q=q, v=v, a=a)


def _add_cables(records: list[kernel.Grasp], team: Team) -> None:
    R = team.start.rotation
    for record, grasp, pull in zip(records, team.grasps, pulls_at_rest(team.grasps, R)):
        if grasp.is_cable:
            assign(record, cable=True, length=grasp.length, span=R @ grasp.span, pull=pull, world_to_start=R.T)


def rigid_system(team: Team) -> kernel.System:
    """What a controller can believe in: robots of its own, with no beams."""
    state = np.zeros((3, len(team.joint_names)))
    robots = [robot_record(robot, None, state[:, span]) for robot, span in zip(team.robots, team.slices)]
    for robot, span in zip(robots, team.slices):
        robot.start = span.start
    return system_record(team, robots, state)


def plant_system(team: Team) -> kernel.System:
    """With the beams, the springs and the work space that forward dynamics needs."""
    state = np.zeros((3, len(team.joint_names)))
    robots = []
    for robot, flexure, span, modes in zip(team.robots, team.flexures, team.slices, team.mode_slices):
        shared_state = None if flexure.size else state[:, span]  # a flexible robot's own has its modes too
        record = robot_record(robot, flexure, shared_state)
        record.start = span.start
        record.first_mode = modes.start
        robots.append(record)
    system = system_record(team, robots, state)
    system.modes, system.mode_rates, system.mode_accelerations = np.zeros((3, len(team.mode_names)))
    system.beams = [link.beam for robot in robots for link in robot.links if link.flexible]
    system.force = np.zeros(len(system.q))
    system.inertia = new_symmetric()
    for member in system.members:
        _add_work_space(member)
    for grasp_record, grasp in zip(system.grasps, team.grasps):
        _add_spring(grasp_record, grasp)
    return system


def _add_work_space(member: kernel.Member) -> None:
    n = len(member.robot.q)
    rows = 6 * len(member.grasps)
    member.factor = np.zeros((n, n))
    member.mobility = new_symmetric(rows)
    member.inverse_pivots, member.reduced_force, member.reduced_axle = np.zeros((3, n))
    member.wrenches, member.correction = np.zeros((2, rows))
    member.directions = np.zeros((rows, 6))
    for grasp in member.grasps:
        grasp.reduced_jacobian = np.zeros((n, 6))


def _add_spring(record: kernel.Grasp, grasp: ArmGrasp) -> None:
    record.compliant = grasp.spec.is_elastic
    assign(record, stiffness=grasp.stiffness, damping=grasp.damping, anisotropic=grasp.is_anisotropic)


def actuators_record(team: Team, plant: kernel.System) -> Actuators:
    """Its friction, its springs and whether it saturates are for each run to set."""
    n = len(team.joint_names)
    least, most = team.torque_range
    has_springs = any(robot.drives("stiffness").any() for robot in team.robots)
    springs = n if has_springs else 0
    tractions = [
        Traction(
            robot=member.robot,
            number=i,
            force_limit=robot.base.limits.force,
            yaw_torque_limit=robot.base.limits.yaw_torque,
            wheel_torque_limit=robot.base.limits.wheel_torque,
            wheel_radius=robot.wheel_radius,
            track=robot.track,
        )
        for i, (member, robot) in enumerate(zip(plant.members, team.robots))
        if robot.base.limits
    ]
    demand = np.zeros(n)
    torque = np.zeros(n)
    return Actuators(
        least=least,
        most=most,
        tractions=tractions,
        demand=demand,
        torque=torque,
        asked=demand,  # the same arrays, until drives come between
        limited=torque,
        viscous=np.zeros(n),
        coulomb=np.zeros(n),
        hold=np.zeros(n),
        plan=PiecewisePolynomial(),
        stiffness=np.zeros(springs),
        preload=np.zeros(springs),
    )


def set_body(system: kernel.System, body: RigidBody) -> None:
    assign(system.body, mass=body.mass, centre=body.com, inertia=body.inertia)


def redundancy_record(member: kernel.Member, robot: RobotModel) -> Redundancy:
    size = 6 * len(member.grasps)
    record = Redundancy(
        member=member,
        gram=new_symmetric(size),
        weights=np.ones(robot.size),
        weak=np.zeros((size, size)),
        weak_weight=np.zeros(size),
        shortfall=np.zeros(size),
        work=np.zeros(size),
    )
    record.arm_weights = np.where(np.arange(robot.size) < 3 * robot.mobile, 0.0, 1.0)
    record.is_regular = Redundancy.when_needed("is_regular", is_regular)
    record.find_singular_values = Redundancy.when_needed("find_singular_values", find_singular_values)
    count_rows(record, robot)
    return record


def count_rows(record: Redundancy, robot: RobotModel) -> None:
    """To be called whenever a grasp takes hold or lets go."""
    rows = [grasp.rows for grasp in record.member.grasps]
    record.rows = sum(rows)
    record.rank = robot.rank(rows)
