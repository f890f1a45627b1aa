"""The judge, against random loops whose stability is known."""

import pytest

from tests.analysis.verdict.hard_loops import draw_hard_loop
from tests.analysis.verdict.judging import verdict_of
from tests.analysis.verdict.loops import draw_loop


@pytest.mark.no_cover
@pytest.mark.parametrize("count", [20, pytest.param(312, marks=pytest.mark.exhaustive)])
def test_random_loops_get_no_wrong_verdict(count):
    """Half with time-invariant laws on whole teams, and half that frozen poles say little about."""
    seeds = range(count // 2)
    wrong = []
    undecided = []
    off = []
    for loop in [*map(draw_loop, seeds), *map(draw_hard_loop, seeds)]:
        found = verdict_of(loop.scenario, loop.law)
        story = f"{loop.story}: {found}"
        if found.verdict == "undecided":
            assert found.reason, story
            undecided.append(story)
        elif (found.verdict == "stable") != loop.stable:
            wrong.append(story)
        elif loop.rate and found.growth_rate != pytest.approx(loop.rate, rel=0.1):
            off.append(f"{story} The rate is {loop.rate:.3g}.")
    assert not wrong
    assert len(undecided) <= 0.05 * 2 * len(seeds), undecided
    assert not off
