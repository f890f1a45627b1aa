"""Mode shapes, drawn on the robots' outlines."""

import itertools
from typing import Any

import numpy as np
import pinocchio as pin

from coop.analysis.vibration import Modes
from coop.team.team import Team
from coop.views.posing import Poses
from coop.views.style import GRID, new_figure, robot_colour, shorten

SWING = 0.15  # of the longest beam: the largest motion that is drawn
NUDGE = 1e-6
PLACES = np.linspace(0, 1, 31)


def _outlines(team: Team, shape: np.ndarray) -> list[np.ndarray]:
    """A line through each robot's joints and beams; and last, one from the object's centre to each grasp."""
    lines = []
    for robot, flexure, span, own in zip(team.robots, team._flexures, team.slices, team.mode_slices):
        poses = Poses(flexure, team.start.q[span][None], shape[own][None], range(robot.model.njoints))
        bending, points = [beam.link for beam in flexure.spans], []
        for link in (robot.description.root, *(joint.child for joint in robot.description.chain(robot.tool))):
            points.append(poses.link(link)[0, :3, 3])
            points += list(poses.beam(bending.index(link), PLACES)[0, :, :3, 3]) if link in bending else []
        lines.append(np.array(points))
    if team.grasps:
        centre, R = team.start.position + shape[-6:-3], pin.exp3(shape[-3:]) @ team.start.rotation
        lines.append(np.array([point for grasp in team.grasps for point in (centre, centre + R @ grasp.position)]))
    return lines


def plot_modes(found: Modes, count: int = 6, ax: Any = None) -> Any:
    """The lowest modes, enlarged, over the straight team in grey. `ax` has a 3D axes for each."""
    team, count = found._team, min(count, len(found.frequencies))
    if ax is None:
        rows, columns = -(-count // 3), min(count, 3)
        figure, _ = new_figure(size=(3.8 * columns, 3.5 * rows))
        figure.clear()
        ax = np.array([figure.add_subplot(rows, columns, k + 1, projection="3d") for k in range(count)])
    rest = _outlines(team, 0 * found.shapes[0])
    lengths = [span.beam.length for flexure in team._flexures for span in flexure.spans]
    swing, everything = SWING * max(lengths, default=1.0), np.vstack(rest)
    colours = itertools.chain((robot_colour(i, len(team.robots)) for i in range(len(team.robots))), ["#99794f"])
    drawn = list(zip(rest, colours))
    for one, shape, frequency, place in zip(np.ravel(ax), found.shapes, found.frequencies, found.places):
        moves = [bent - straight for bent, straight in zip(_outlines(team, NUDGE * shape), rest)]
        gain = swing / max(float(np.linalg.norm(np.vstack(moves), axis=1).max()), 0.01 * NUDGE)
        for (line, colour), move in zip(drawn, moves):
            one.plot(*line.T, color="#b4bac2", linewidth=1.5)
            one.plot(*(line + gain * move).T, color=colour, linewidth=2.2)
        low, high = everything.min(axis=0) - 1.3 * swing, everything.max(axis=0) + 1.3 * swing
        one.set(xlim=(low[0], high[0]), ylim=(low[1], high[1]), zlim=(low[2], high[2]))
        one.set_box_aspect(high - low, zoom=0.9)
        one.view_init(28, -65 if high[0] - low[0] > high[1] - low[1] else -25)
        one.set_title(f"{frequency:.4g} Hz, {shorten(place)}", fontsize=10, y=0.97)
        for axis, name in zip((one.xaxis, one.yaxis, one.zaxis), "xyz"):
            axis.set_pane_color((1, 1, 1, 0))
            axis.get_major_locator().set_params(
                nbins=3 if (high - low)["xyz".index(name)] > 0.3 * (high - low).max() else 1
            )
            axis.set_label_text(f"{name} (m)", fontsize=8)
            axis.labelpad = -4
        one.tick_params(labelsize=7, pad=-1, grid_color=GRID)
    return ax
