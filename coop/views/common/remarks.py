"""A run's warnings and notes as a reader gets them."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from coop.scenario.scenario import Scenario

PAPER_ROBOT = "irb1600_3"
PAPER_START = "the paper starts these robots at a singularity, their home pose"
_SINGULAR_START = re.compile(r".* is near a singularity at t = 0\.000 s: .*")


class Remarks(NamedTuple):
    warnings: list[str]
    notes: list[str]


def remarks_on(scenario: Scenario, warnings: Sequence[str], notes: Sequence[str]) -> Remarks:
    """The singular start of the paper's robots is no mistake of the user's, so it is one note and no warning."""
    others = [warning for warning in warnings if not _SINGULAR_START.fullmatch(warning)]
    if len(others) < len(warnings) and _starts_as_in_the_paper(scenario):
        return Remarks(others, [PAPER_START, *notes])
    return Remarks(list(warnings), list(notes))


def _starts_as_in_the_paper(scenario: Scenario) -> bool:
    """A grasp with a position has its robot placed anew, whatever its `q`."""
    return all(
        robot.model == PAPER_ROBOT and robot.q == [0.0, 0.0, 0.0] and not (robot.grasp and robot.grasp.position)
        for robot in scenario.robots
    )
