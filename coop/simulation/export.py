"""From Pinocchio's models to the kernel's records."""

import functools
from typing import Any

import numpy as np

from coop.kernel import system as kernel
from coop.kernel.belief import Reach
from coop.kernel.chain import rigid_dynamics
from coop.kernel.symmetric import Symmetric
from coop.robot.description import z_along
from coop.robot.robot import Robot
from coop.simulation.mechanism import new_mechanism
from coop.simulation.segments import flexible_mechanism
from coop.team.team import Team

GRASP_RADIUS = 0.1  # m: a compliant grasp's default angular stiffness is its stiffness times the square of this


_turn_to = functools.lru_cache(maxsize=1024)(lambda *axis: z_along(np.array(axis)))


@functools.lru_cache(maxsize=64)
def _chain(robot: Robot) -> tuple[list[np.ndarray], dict[str, Any]]:
    """The memory of each Link, and the tool's fields. Each joint's frame is turned so that its axis is z."""
    links, before = [], np.eye(3)
    for j, axis in list(enumerate(robot.axes))[2 * robot.mobile :]:
        X, body, turn = robot.model.jointPlacements[j + 1], robot.model.inertias[j + 1], _turn_to(*axis.tolist())
        link = kernel.Link(
            coordinate=robot.coordinate_of[j],
            gear=robot.gearing[j, robot.coordinate_of[j]],
            shift=robot.shift[j],
            prismatic=robot.prismatic[j],
            offset=before.T @ X.translation,
            orientation=(before.T @ X.rotation @ turn).T,
            mass=body.mass,
            centre=turn.T @ body.lever,
            inertia=turn.T @ body.inertia @ turn,
        )
        links.append(link.memory)
        before = turn
    tool = robot.model.frames[robot.tool_frame].placement
    return links, {"tool_offset": before.T @ tool.translation, "tool_orientation": (before.T @ tool.rotation).T}


def reweigh(record: kernel.Mechanism, robot: Robot) -> None:
    """Give a mechanism the inertias of a robot of the same build."""
    for link, memory in zip(record.links, _chain(robot)[0]):
        link.memory[:] = memory
    record.armature = robot.armature if robot.armature.any() else np.zeros((0, 0))


def mechanism(robot: Robot, span: slice, q: np.ndarray, v: np.ndarray, a: np.ndarray) -> kernel.Mechanism:
    """A robot that reads its `span` of the team's q and v."""
    memories, tool = _chain(robot)
    links = [kernel.Link() for _ in memories]
    record = new_mechanism(
        robot, q[span], v[span], a[span], dynamics=rigid_dynamics, links=links, start=span.start, **tool
    )
    reweigh(record, robot)
    return record


def system(team: Team, robots_of: kernel.System | None = None, flexible: bool = False) -> kernel.System:
    """A team's records. With `robots_of`, it has its own object and grasps, but the robots of that system."""
    controller, n = team.scenario.controller, len(team.joint_names)
    if robots_of is None:
        q, v, a = np.zeros((3, n))
        robots = [
            flexible_mechanism(robot, flexure, span.start, modes.start)
            if flexible and flexure.size
            else mechanism(robot, span, q, v, a)
            for robot, flexure, span, modes in zip(team.robots, team._flexures, team.slices, team.mode_slices)
        ]
    else:
        q, v, a, robots = robots_of.q, robots_of.v, robots_of.a, [grasp.robot for grasp in robots_of.grasps]
    grasps = [kernel.Grasp(robot=robot, orientation=np.eye(3)) for robot in robots]
    for record, grasp, share in zip(grasps, team.grasps, controller.shares or [1.0] * len(grasps)):
        record.rows, record.share = grasp.rows, share
        record.offset, record.orientation = grasp.position, grasp.rotation.T  # type: ignore[assignment]
    load = kernel.Load(rotation=np.eye(3))
    if team.body is not None:
        load = kernel.Load(mass=team.body.mass, centre=team.body.com, inertia=team.body.inertia)
    sharing = controller.sharing or ("non_squeezing" if controller.shares else "pseudoinverse")
    return kernel.System(
        grasps=grasps,
        has_load=team.body is not None,
        load=load,
        q=q,
        v=v,
        a=a,
        non_squeezing=sharing == "non_squeezing",
    )


def plant(team: Team) -> kernel.System:
    """A system with the springs and the work space that forward dynamics needs."""
    records = system(team, flexible=True)
    records.modes, records.mode_rates, records.mode_accelerations = np.zeros((3, len(team.mode_names)))
    records.beams = [link.beam for grasp in records.grasps for link in grasp.robot.links if link.flexible]
    records.force, records.inertia = np.zeros(len(records.q)), Symmetric()
    for grasp, robot in zip(records.grasps, team.robots):
        n, spec = len(grasp.robot.q), robot.spec.grasp
        grasp.factor, grasp.reduced_jacobian, grasp.mobility = np.zeros((n, n)), np.zeros((n, 6)), Symmetric()
        grasp.reduced_force, grasp.reduced_axle = np.zeros((2, n))
        if spec.stiffness is not None and spec.damping is not None:
            grasp.compliant, grasp.stiffness, grasp.damping = True, spec.stiffness, spec.damping
            stiffness, damping = spec.angular_stiffness, spec.angular_damping
            grasp.angular_stiffness = spec.stiffness * GRASP_RADIUS**2 if stiffness is None else stiffness
            grasp.angular_damping = spec.damping * GRASP_RADIUS**2 if damping is None else damping
    return records


def reaches(team: Team, records: kernel.System) -> list[Reach]:
    return [
        Reach(
            grasp=grasp,
            rank=robot.ranks[grasp.rows] if grasp.rows else 0,
            gram=Symmetric(),
            weak=np.zeros((6, 6)),
            weak_weight=np.zeros(6),
        )
        for grasp, robot in zip(records.grasps, team.robots)
    ]
