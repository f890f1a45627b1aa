"""coop's curves beside an independent witness: the paper's Figures 2, 5, 6 and 7, and MuJoCo's torques."""

from matplotlib.figure import Figure

from coop.model.team import Team
from coop.verification.paper import Curves
from coop.verification.verify import Verification
from coop.views.charts.chart import Chart, ChartAxis, Line, Subplot
from coop.views.charts.static.figures import new_figure, off_screen, shorten
from coop.views.charts.zeros import zero_if_within
from coop.views.common.colours import BLUE, INK, ORANGE
from coop.views.common.symbols import K_D, K_P

PAPER_TITLES = {
    2: "Torques of one robot under joint PD control",
    5: f"Tracking in the carry, with {K_P} = {K_D} = 1000",
    6: "Torques in the carry",
    7: f"Tracking in the carry, with {K_D} = −5",
}
PAPER_MARKERS = 25  # along a witness's curve
MUJOCO_MARKERS = 30
NOISE = 1e-6  # rad or N·m: a smaller difference is drawn flat


def paper_chart(number: int, curves: Curves) -> Chart:
    """Two joints side by side, each above its difference from the witness."""
    t = curves.result.t
    witness_t = t[curves.samples]
    shows_angles = curves.witness == "desired"
    quantity, unit, our_label = ("angle", "rad", "actual") if shows_angles else ("torque", "N·m", "coop")
    time = ChartAxis("time (s)", limits=(0, t[-1]))
    value_axis = ChartAxis(f"{quantity} ({unit})")
    limits = (-NOISE, NOISE) if abs(curves.difference).max() < NOISE else None
    difference_axis = ChartAxis(f"{curves.witness} − {our_label} ({unit})", limits=limits, least_span=NOISE)
    step = max(len(curves.samples) // PAPER_MARKERS, 1)

    above = []
    below = []
    for k, (letter, joint) in enumerate(zip("ab", curves.joints)):
        ours = Line(t, curves.ours[:, k], BLUE, our_label, width=1.8)
        if shows_angles:
            theirs = Line(witness_t, curves.theirs[:, k], ORANGE, "desired", "--", width=1.8)
        else:
            marked = curves.theirs[::step, k]
            theirs = Line(witness_t[::step], marked, ORANGE, curves.witness, dash=None, marker="o", hollow=True)
        difference = Line(witness_t, curves.difference[:, k], INK, name="difference")
        above.append(Subplot([ours, theirs], time, value_axis, f"({letter}) {joint}", legend="shared"))
        zero = zero_if_within([difference], NOISE, f"{curves.witness} − {our_label} in ({letter})", unit)
        below.append(
            Subplot([difference], time, difference_axis, f"({letter}) difference", zero=zero if limits else None)
        )
    title = f"Figure {number}. {PAPER_TITLES[number]}"
    return Chart(f"figure_{number}", title, above + below, columns=2, size=(9.0, 5.2), shared_x=True)


@off_screen()
def torque_figure(found: Verification) -> Figure:
    """As in the paper: the first robot's second arm joint and the last robot's third, or the nearest that they have."""
    assert found.mujoco_tau is not None
    result = found.result
    team = Team(result.scenario)
    t = result.t[found.samples]
    step = max(len(t) // MUJOCO_MARKERS, 1)
    figure, axes = new_figure(2, 2, (9.0, 5.0), sharex=True, height_ratios=[2, 1])
    for (top, bottom), (robot, joint) in zip(axes.T, [(0, 1), (-1, 2)]):
        span = team.slices[robot]
        column = min(span.start + team.robots[robot].arm.start + joint, span.stop - 1)
        theirs = found.mujoco_tau[:, column]
        top.plot(result.t, result.tau[:, column], color=BLUE, label="coop")
        top.plot(t[::step], theirs[::step], "o", color=ORANGE, markerfacecolor="none", label="MuJoCo")
        top.set(title=shorten(team.joint_names[column], 40), ylabel="torque (N·m)", xlim=(0, t[-1]))
        top.ticklabel_format(useOffset=False)
        top.legend(fontsize=9)
        bottom.plot(t, theirs - result.tau[found.samples, column], color=INK, linewidth=1)
        bottom.set(xlabel="time (s)", ylabel="MuJoCo − coop (N·m)")
    return figure
