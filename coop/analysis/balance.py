"""Operating points for a team with springs in it. Poles taken where the loads do not balance are not the loop's."""

import dataclasses

import numpy as np
import pinocchio as pin

from coop.simulation.loop import Loop
from coop.simulation.settling import settle

NUDGE = 1e-6
USUAL_FREQUENCY = 300.0  # rad/s


def mode_scales(loop: Loop) -> np.ndarray:
    """For each mode, a deflection that accelerates it no more than a unit one does a usual mode."""
    spans = [span for flexure in loop.team._flexures for span in flexure.spans]
    frequencies = np.array([value for span in spans for plane in span.planes for value in plane.frequencies])
    return np.minimum(USUAL_FREQUENCY / frequencies, 1.0) ** 2


def load_springs(loop: Loop, t: float, x: np.ndarray) -> None:
    """Compliant grasps start unstretched. Move their tools to where they bear the weight."""
    if not any(grasp.compliant for grasp in loop.plant.grasps):
        return
    loop.evaluate(t, x)
    wrenches = loop.observation.share(loop.team.coupling(loop.unpack(x)).object_gravity)
    for _ in range(3):
        for robot, span, grasp, wrench in zip(loop.team.robots, loop.team.slices, loop.plant.grasps, wrenches):
            if grasp.compliant:
                stretch = wrench / np.repeat([grasp.stiffness, grasp.angular_stiffness or np.inf], 3) - grasp.gap
                x[span] += np.linalg.pinv(robot.jacobian(x[span]), 0.01) @ stretch
        loop.evaluate(t, x)


def load_beams(loop: Loop, t: float, x: np.ndarray) -> bool:
    """From a state of the rigid team to the one in which the beams rest and all else accelerates as it would if rigid.

    A law that believes in rigid links holds bent ones with a small error, which this finds by Newton's method. Returns
    whether it did.
    """
    n, m, first, scales = len(loop.plant.q), len(loop.plant.modes), loop.record.first_mode, mode_scales(loop)
    rigid = Loop(loop.scenario.replace({"plant.stiffness_scale": np.inf}))
    without_modes = np.delete(x, np.s_[first : first + 2 * m])
    rigid.apply_events(t, without_modes)
    load_springs(rigid, t, without_modes)
    wanted = np.insert(rigid.evaluate(t, without_modes), first, np.zeros(2 * m))
    rows = np.r_[n : 2 * n, 2 * n + 7 : first, first + m : len(x)]
    straight = dataclasses.replace(loop.unpack(x), modes=np.zeros(m), mode_rates=np.zeros(m))
    x[: first + 2 * m] = loop.pack(settle(loop.team, straight) or straight)
    load_springs(loop, t, x)

    def moved(delta: np.ndarray) -> np.ndarray:
        s, (q, position, turn, modes, others) = loop.unpack(x), np.split(delta, np.cumsum([n, 3, 3, m]))
        pose = {"position": s.position + position, "rotation": pin.exp3(turn) @ s.rotation}
        state = dataclasses.replace(s, q=s.q + q, modes=s.modes + scales * modes, **pose)
        return np.r_[loop.pack(state), x[first + 2 * m :] + others]

    def imbalance(delta: np.ndarray) -> np.ndarray:
        return (loop.evaluate(t, moved(delta)) - wanted)[rows]

    units = np.eye(n + 6 + m + len(x[first + 2 * m :]))
    for _ in range(40):
        left = imbalance(0 * units[0])
        if not 1e-5 < np.abs(left).max() < np.inf:
            return bool(np.abs(left).max() <= 1e-5)
        slopes = np.column_stack([imbalance(NUDGE * unit) - imbalance(-NUDGE * unit) for unit in units]) / (2 * NUDGE)
        step = -np.linalg.lstsq(np.nan_to_num(slopes), left, rcond=1e-11)[0]
        x[:] = moved(step * min(1.0, 0.1 / max(np.abs(step[: n + 6]).max(), 1e-300)))
    return False
