"""The plot of a plan, in Matplotlib."""

import numpy as np

from coop.planning.plan import Plan
from coop.views.charts.plan import draw_plan


def plot_plan(plan: Plan) -> np.ndarray:
    """Make a pyplot figure of a plan.

    Args:
        plan: From `coop.plan`.

    Returns:
        Three axes: the motion from above (m) with its tightest places, the speeds against time, and the limit that
        binds at each time.

    Raises:
        InputError: No plan was found.
    """
    return draw_plan(plan)
