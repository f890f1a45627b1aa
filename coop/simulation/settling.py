"""Where beams come to rest under gravity, so that a run does not begin by dropping its load."""

import dataclasses

import numpy as np
import pinocchio as pin

from coop.simulation.dynamics import Dynamics
from coop.team.coupling import pseudoinverse
from coop.team.parts import State
from coop.team.team import Team

NUDGE = 1e-7


def _tangent(arm: Dynamics, q: np.ndarray, wrench: np.ndarray) -> np.ndarray:
    """The modes' stiffness, with that which the loads add or take away."""
    here = arm.inverse_dynamics(q, 0.0, 0.0, wrench)
    nudged = [arm.inverse_dynamics(q + NUDGE * unit, 0.0, 0.0, wrench) for unit in np.eye(len(q))[arm.joints :]]
    return ((nudged - here) / NUDGE)[:, arm.joints :].T


def _sag(arm: Dynamics, q: np.ndarray, wrench: np.ndarray, rows: int) -> np.ndarray | None:
    """By Newton's method. `rows` of the tool's pose stay: the joints make up for the sag as far as they can."""
    (position, rotation), n = arm.tool_pose(q), arm.joints
    for _ in range(40):
        stiffness, (p, R) = _tangent(arm, q, wrench), arm.tool_pose(q)
        gap, J = np.r_[position - p, pin.log3(rotation @ R.T)][:rows], arm.jacobian(q)[:rows]
        U, values, _ = np.linalg.svd(J[:, :n]) if rows else (np.zeros((0, 0)), np.zeros(0), None)
        stuck = U[:, np.count_nonzero(values > 0.01) :].T  # what the joints cannot make up for, the grasp bears
        bound, scale = stuck @ J[:, n:], np.abs(np.diag(stiffness)).min()
        matrix = np.block([[stiffness / scale, bound.T], [bound, np.zeros((len(stuck),) * 2)]])
        wanted = np.r_[-arm.inverse_dynamics(q, 0.0, 0.0, wrench)[n:] / scale, stuck @ gap]
        bend = np.linalg.lstsq(matrix, wanted, rcond=1e-14)[0][: len(q) - n]
        free = U[:, : rows - len(stuck)].T
        step = np.r_[np.linalg.pinv(free @ J[:, :n]) @ (free @ (gap - J[:, n:] @ bend)), bend]
        q = q + step
        if not np.abs(step).max() < 1e3:
            return None
        if np.abs(step).max() < 1e-12:
            held = np.linalg.svd(bound)[2][np.linalg.matrix_rank(bound, 1e-9) :] if len(bound) else np.eye(len(bend))
            stable = (np.linalg.eigvals(held @ stiffness @ held.T).real > 0).all()
            return q if stable and np.abs(gap).max(initial=0) < 1e-10 else None
    return None


def settle(team: Team, state: State) -> State | None:
    """With an object, each tool stays where it is and bears its share. None if some beam has no stable rest."""
    q, v, modes = state.q.copy(), state.v.copy(), np.zeros(len(team.mode_names))
    rates, wrenches = modes.copy(), np.zeros((len(team.robots), 6))
    if team.body is not None:
        model = team.coupling(state)
        wrenches.flat[model.held] = pseudoinverse(model.grasp_matrix[model.held].T) @ model.object_gravity
    for i, (robot, span, own) in enumerate(zip(team.robots, team.slices, team.mode_slices)):
        if own.start == own.stop:
            continue
        arm, rows = team.dynamics(i), team.grasps[i].rows if team.grasps else 0
        rest = _sag(arm, np.r_[q[span], modes[own]], -wrenches[i], rows)
        if rest is None:
            return None
        twist, P = (robot.jacobian(q[span]) @ v[span])[:rows], np.eye(len(rest))
        (q[span], modes[own]), P[: robot.size, : robot.size] = np.split(rest, [robot.size]), robot.allowed(rest)
        J, velocity = arm.jacobian(rest)[:rows] @ P, P @ np.r_[v[span], rates[own]]
        give = np.r_[np.ones(robot.size), np.full(len(modes[own]), 1e-3)]  # the tool keeps its twist, by the joints
        velocity += give * (np.linalg.pinv(J * give, 1e-10) @ (twist - J @ velocity))
        v[span], rates[own] = np.split(velocity, [robot.size])
    return dataclasses.replace(state, q=q, v=v, modes=modes, mode_rates=rates)
