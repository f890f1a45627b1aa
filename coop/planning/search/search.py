"""The search for a way to a goal. It takes its stages in turn, with ever more work for each."""

import math
from collections.abc import Iterator

import numpy as np

from coop.planning.failure import Blocked, NoPlan, place_text
from coop.planning.paths.coordinates import YAW
from coop.planning.search.space import SearchSpace, States
from coop.planning.search.stages import stages

FIRST_WORK = 1200  # in a stage's first turn
GROWTH = 1.4  # of that, from turn to turn
TURN_LENGTH = 0.1  # m for each radian, in saying how near it got
RUN_OUTS = (1.5, 0.7)  # m: the longest that is free is taken
RUN_OUT_GOALS = 2  # the first so many have them
SAME_WAY = 0.1  # between two unit vectors


def distinct_ways(ways: list[np.ndarray]) -> list[np.ndarray]:
    """Of these unit vectors, the first of those that are alike."""
    kept: list[np.ndarray] = []
    for way in ways:
        if all(math.dist(way, other) > SAME_WAY for other in kept):
            kept.append(way)
    return kept


def level_ways(space: SearchSpace, x: np.ndarray) -> list[np.ndarray]:
    """The unit vectors along which it is natural to set out from a state."""
    return distinct_ways([np.array([axis.real, axis.imag, 0.0]) for axis in space.coordinates.axes(x)])


def _run_outs(space: SearchSpace, x: np.ndarray) -> Iterator[np.ndarray]:
    """States that are reached by driving straight on from x. Random ones seldom lie so, as in a bay they must."""
    if not space.coordinates.roams:
        return
    for way in level_ways(space, x):
        for length in RUN_OUTS:
            out = space.coordinates.placed(x, space.coordinates.position(x) + length * way)
            if space.is_free(out) and space.connects(x, out):
                yield out
                break


def check_can_drive_off(space: SearchSpace, x: np.ndarray) -> None:
    """Raises Blocked if there is room to drive straight off from x, but the wheels cannot be turned to any such way."""
    refusals = []
    for way in level_ways(space, x):
        out = space.coordinates.placed(x, space.coordinates.position(x) + RUN_OUTS[-1] * way)
        if not space.is_free(out):
            continue
        try:
            space.check_edge(x, out)
        except Blocked as why:
            refusals.append(why)
        else:
            return
    if blamed := [why for why in refusals if why.robots]:
        raise Blocked(f"the team cannot drive off, since {blamed[0]}", blamed[0].robots)


def search(space: SearchSpace, start: np.ndarray, goals: States, random: np.random.Generator) -> States:
    """States from the start to one of the goals, each of which connects to the next."""
    from coop.planning.search.trees import Trees

    budget = space.checker.budget
    starts = [start, *_run_outs(space, start)]
    ends = {goal.tobytes(): (goal, goal) for goal in goals}
    ends |= {out.tobytes(): (out, goal) for goal in goals[:RUN_OUT_GOALS] for out in _run_outs(space, goal)}
    space.obstructions.clear()
    coming = stages(space, start, goals, random)
    forest: list[tuple[Trees, float]] = []
    enough = 0.0

    def turn_is_over() -> bool:
        return budget.work > enough or budget.is_up()

    def planted() -> Iterator[tuple[Trees, float]]:
        for stage in coming:
            seed = int(random.integers(1, 2**31))
            forest.append((Trees(space, stage, starts, [out for out, _ in ends.values()], seed), stage.share))
            yield forest[-1]

    lap = 0
    while True:
        for trees, share in forest if lap else planted():
            enough = budget.work + FIRST_WORK * share * GROWTH**lap
            if found := trees.grow(turn_is_over):
                _, goal = ends[found[-1].tobytes()]
                return [start, *found, goal]
            if budget.is_up():
                raise _out_of_time(space, [x for trees, _ in forest for x in trees.reached.values()], goals[0])
        lap += 1


def _out_of_time(space: SearchSpace, reached: States, goal: np.ndarray) -> NoPlan:
    coordinates = space.coordinates

    def remaining(x: np.ndarray) -> tuple[float, float]:
        turn = abs(math.remainder(x[YAW] - goal[YAW], math.tau))
        return math.dist(coordinates.position(x), coordinates.position(goal)), turn

    nearest = min(reached, key=lambda x: np.dot(remaining(x), (1.0, TURN_LENGTH)))
    distance, angle = remaining(nearest)
    text = f"no way was found within plan.time_limit = {space.checker.budget.limit:g} s"
    if not coordinates.stands:
        place = place_text(coordinates.position(nearest))
        text += f": {coordinates.subject} got as far as {place}, {distance:.2f} m and {angle:.2f} rad from its goal"
    if space.obstructions:
        text += f". Most often in the way: {space.commonest_obstructions()}"
    return NoPlan(text)
