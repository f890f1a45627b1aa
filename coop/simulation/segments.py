"""From a robot with beams to the kernel's chain of segments, each a joint or a beam with a rigid body behind it."""

import functools
from typing import Any

import numpy as np
import pinocchio as pin

from coop.kernel import system as kernel
from coop.kernel.flexible import flexible_dynamics
from coop.robot.bending import gauss
from coop.robot.description import Beam, placement, z_along
from coop.robot.flexure import Flexure, Span
from coop.robot.robot import Robot, pinocchio_inertia
from coop.simulation.mechanism import new_mechanism
from coop.team.coupling import block_diagonal

Segment = tuple[np.ndarray, dict[str, Any] | None]  # a Link's memory, and its Beam's constants


def _beam_tables(span: Span, beam: Beam) -> dict[str, Any]:
    nodes, weights = gauss(2 * max(beam.modes) + 3)
    places, total = np.r_[nodes, 1.0], beam.length * beam.mass_per_length
    shapes, slopes, stretches = zip(*(plane.at(places) for plane in span.planes))
    stiffness, frequencies = (
        np.concatenate([getattr(p, key) for p in span.planes]) for key in ("stiffness", "frequencies")
    )
    return {
        "along_y": beam.modes[0],
        "total": total,
        "weights": weights * total,
        "places": places * beam.length,
        "shapes": np.ascontiguousarray(np.hstack(shapes)),
        "stretch": np.vstack([block_diagonal(pair) for pair in zip(*stretches)]),
        "slopes": np.hstack(slopes)[-1].copy(),
        "stiffness": stiffness,
        "damping": 2 * beam.damping * stiffness / frequencies,
    }


def _bodies(robot: Robot, flexure: Flexure) -> dict[tuple[int, int], pin.Inertia]:
    """The rigid mass on each joint of the model at each stage, in that joint's frame."""
    bending = {span.link for span in flexure.spans}
    placed = [(robot.base_link, robot.base_frame, 0)] + [
        (link if name in bending else link.straight, robot.frames[name], flexure.stage[name])
        for name, link in robot.links.items()
    ]
    bodies: dict[tuple[int, int], pin.Inertia] = {}
    for link, (joint, X), stage in placed:
        if link.mass or link.inertia.any():
            bodies[joint, stage] = bodies.get((joint, stage), pin.Inertia.Zero()) + pinocchio_inertia(link).se3Action(
                pin.SE3(X)
            )
    return bodies


@functools.lru_cache(maxsize=64)
def _segments(robot: Robot, flexure: Flexure) -> tuple[list[Segment], dict[str, Any]]:
    bodies, model, segments, stage = _bodies(robot, flexure), robot.model, [], 0
    last = pin.SE3.Identity()  # the frame that the last segment ends in, in that of the present joint

    def add(start: pin.SE3, end: pin.SE3, joint: int, tables: dict[str, Any] | None, **fields: Any) -> None:
        X, body = last.actInv(start), bodies.get((joint, stage), pin.Inertia.Zero()).se3ActionInverse(end)
        place = {"offset": X.translation, "orientation": X.rotation.T}
        link = kernel.Link(mass=body.mass, centre=body.lever, inertia=body.inertia, **place, **fields)
        segments.append((link.memory, tables))

    for joint in range(3 * robot.mobile, model.njoints):
        if joint:
            turn, coordinate = pin.SE3(z_along(robot.axes[joint - 1]), np.zeros(3)), robot.coordinate_of[joint - 1]
            drive = {"gear": robot.gearing[joint - 1, coordinate], "shift": robot.shift[joint - 1]}
            start = model.jointPlacements[joint] * turn
            add(start, turn, joint, None, coordinate=coordinate, prismatic=robot.prismatic[joint - 1], **drive)
            last = turn
        while stage < len(flexure.spans) and (span := flexure.spans[stage]).joint == joint:
            tip, stage = pin.SE3(span.root @ placement((span.beam.length, 0, 0))), stage + 1
            tables = _beam_tables(span, robot.links[span.link].beam or span.beam)
            add(pin.SE3(span.root), tip, joint, tables, flexible=True, coordinate=robot.size + span.modes.start)
            last = tip
    tool = last.actInv(model.frames[robot.tool_frame].placement)
    return segments, {"tool_offset": tool.translation, "tool_orientation": tool.rotation.T}


def flexible_mechanism(robot: Robot, flexure: Flexure, start: int = 0, first_mode: int = 0) -> kernel.Mechanism:
    """`robot` gives the masses, which may be believed ones, and `flexure` the modes."""
    (segments, tool), n, links = _segments(robot, flexure), robot.size + flexure.size, []
    q, v, a = np.zeros((3, n))
    for memory, tables in segments:
        links.append(link := kernel.Link())
        link.memory[:] = memory
        if tables:
            m = len(tables["slopes"])
            own = slice(link.coordinate, link.coordinate + m)
            work = dict(zip(("partials", "motions", "momentum"), np.zeros((3, m, 6))))
            link.beam = kernel.Beam(
                q=q[own], v=v[own], a=a[own], force=np.zeros(m), mass=np.zeros((m, m)), **work, **tables
            )
    armature = np.pad(robot.armature, (0, flexure.size)) if robot.armature.any() else np.zeros((0, 0))
    places = {"start": start, "first_mode": first_mode}
    return new_mechanism(robot, q, v, a, dynamics=flexible_dynamics, links=links, armature=armature, **places, **tool)
