"""The instants of a scenario's motion at which its loop is linearised.

There are seven, or three for a large team or one with a network, on a run with no initial error. A singular pose is
passed over for the first regular one after it.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from coop.analysis.linear.equilibrium import load_beams, load_springs
from coop.analysis.linear.linearise import NUDGE, SWITCHES, NoPoles, mechanical_directions
from coop.analysis.linear.network_delay import linearise_networked
from coop.analysis.linear.poles import Spectrum, spectrum
from coop.analysis.linear.state_space import StateSpace, state_space
from coop.analysis.linear.sticking import STUCK, build_carry, slipping
from coop.control.agent import Agent
from coop.control.interface import sends
from coop.errors import ControllerError, InputError
from coop.kernel.integrate.status import Status
from coop.model.parameters.network import read_network
from coop.model.parameters.noise import without_noise
from coop.model.parameters.reading import control_rate
from coop.scenario.scenario import Scenario
from coop.simulation.closed_loop import ClosedLoop
from coop.simulation.simulator import Simulator

STRAYED = 0.05  # m or rad: a run this far off is no longer a picture of the carry
NEAR = STRAYED / 10
LATELY = 0.1  # of the run so far
SEARCH_STEP = 0.01  # s, in the search for a regular pose
MOST_SEARCH_STEPS = 2000
SAME_TIME = 1e-9  # s, to which times are rounded
SMOOTH = 0.02  # of a slope, by which it may depend on the size of the difference


@dataclass(frozen=True, eq=False)
class LinearisationPoint:
    t: float
    spectrum: Spectrum
    notes: list[str]
    linear: StateSpace
    slipping: list[str]  # the pads that would not stick here

    @property
    def stable(self) -> bool:
        return self.spectrum.stable

    @property
    def slowest(self) -> float:
        """The real part of the pole that grows fastest, or else of the error's slowest."""
        found = self.spectrum
        if found.growing:
            return float(found.poles[found.fastest_growing].real)
        return np.nan_to_num(found.decay)


class _Instant(NamedTuple):
    t: float
    x: np.ndarray


def _adopt(loop: ClosedLoop, other: ClosedLoop, t: float, x: np.ndarray) -> np.ndarray:
    """The team of another loop's x, with its actuators at rest. The sensors and the law are as at the start."""
    adopted = loop.layout.pack(other.layout.unpack(x), loop.x)
    loop.apply_events(t, adopted)
    loop.settle_drives(t, adopted)
    return adopted


def _follows_any_pose(loop: ClosedLoop) -> bool:
    """The state of an agent, or of a law for servos, says where the team should be, and fits no other run's pose."""
    law = loop.model.law
    return not (loop.layout.sizes["law"] and (issubclass(law, Agent) or sends(law) != "torques"))


def _is_on_course(simulator: Simulator) -> bool:
    monitor = simulator.monitor
    running = simulator.status in (Status.PAUSED, Status.FINISHED)
    return running and (max(monitor.max_distance, monitor.max_angle) < STRAYED or _has_come_back(simulator))


def _has_come_back(simulator: Simulator) -> bool:
    """After a transient, as under integral action. Its posture may then be far from an ideal carry's."""
    run = simulator.trace()
    lately = np.abs(run.error[run.t >= (1 - LATELY) * simulator.t])
    return len(lately) > 1 and bool(lately.max() < NEAR)


def _travel(simulator: Simulator, time: float) -> _Instant | None:
    """The first regular instant from `time` on, or `time` itself if there is none. None if the run strays first."""
    if simulator.t > time + SAME_TIME:
        simulator.reset()
    step = max(SEARCH_STEP, simulator.run.duration / MOST_SEARCH_STEPS)
    try:
        simulator.advance(time)
        asked = _Instant(simulator.t, simulator.x.copy())
        while _is_on_course(simulator):
            simulator.loop.apply_events(simulator.t, simulator.x)
            if simulator.loop.is_regular(simulator.x):
                return _Instant(simulator.t, simulator.x.copy())
            if simulator.status == Status.FINISHED:
                return asked
            simulator.advance(round(simulator.t + step, 9))
    except ControllerError:
        if simulator.t == 0:
            raise
    return None


def _before_straying(simulator: Simulator, after: float) -> _Instant | None:
    """The last instant at which a run that has strayed was still near its reference, if that is after this time."""
    run = simulator.trace()
    worst_so_far = np.maximum.accumulate(np.abs(run.error).max(axis=1))
    near = run.t[worst_so_far < NEAR]
    if len(near) and near[-1] > after + SAME_TIME:
        return _travel(simulator, float(near[-1]))
    return None


def _switches(loop: ClosedLoop) -> bool:
    """Laws switch where the error is zero, as it is at this start. There, halving a difference changes its slope."""
    if not loop.is_regular(loop.x):
        return False
    directions = mechanical_directions(loop, 0.0, loop.x)
    change = NUDGE * directions @ np.random.default_rng(0).uniform(0.5, 1.5, directions.shape[1])
    with loop.law.rewinding():
        probe = loop.probe(0.0, loop.x + np.outer([1, -1, 0.5, -0.5], change), np.zeros(1))
    ahead, behind, near, near_behind = np.hstack([probe.commands, probe.state_rates])
    bend = np.linalg.norm(ahead - behind - 2 * (near - near_behind))
    return bool(bend > SMOOTH * np.linalg.norm(ahead - behind) + 1e-12 * np.linalg.norm(ahead))


def _undisturbed(scenario: Scenario, only_start: bool) -> Scenario:
    """With no start error, no noise and continuous control."""
    removed = ("reference.offset", "reference.offset_rpy", "controller.rate", "controller.delay")
    changes: dict[str, Any] = dict.fromkeys(removed)
    changes["plant.beams_start"] = "straight" if only_start else "settled"  # `load_beams` begins from straight ones
    on_reference = scenario.start or scenario.reference.type == "formula" or scenario.reference.formulas
    changes["start"] = {} if on_reference else None
    return without_noise(scenario).replace(changes)


def _ideal_carry(scenario: Scenario) -> Simulator:
    """The same motion under the default law, or that for cables, with rigid links and ideal motors."""
    has_cables = any(grasp.type == "cable" for grasp in scenario.grasps.values())
    controller = {"type": "anti_swing"} if has_cables else {}
    plant = {"stiffness_scale": np.inf, "contact": scenario.plant.contact}
    drives = dict.fromkeys(("robots[*].actuators", "robots[*].base.mode", "robots[*].base.odometry"))
    ideal = scenario.replace({"controller": controller, "plant": plant} | drives)
    return Simulator(build_carry(ideal), saving=False)


def _bear_the_load(loop: ClosedLoop, t: float, x: np.ndarray) -> list[str]:
    """Stretch the springs and bend the beams of x, which the loop has not run to by itself. Returns notes."""
    if not len(loop.plant.modes):
        load_springs(loop, t, x)
    elif not load_beams(loop, t, x):
        return ["no state was found in which the beams and the law balance the load, so these poles are unreliable"]
    return []


def _linearise_at(
    loop: ClosedLoop, scenario: Scenario, asked: float, instant: _Instant, borrowed: bool
) -> LinearisationPoint:
    """`asked` is the time that was wanted. A `borrowed` instant is that of an ideal carry."""
    t, x = instant
    notes = []
    loop.apply_events(t, x)
    if borrowed:
        notes.append("this loop strays from the reference, so it is linearised where an ideal carry would be")
    if borrowed or t == 0:
        notes += _bear_the_load(loop, t, x)
    if not loop.is_regular(x):
        notes.append("the pose is singular and stays so: these poles include the damping of redundancy resolution")
    elif t > asked + SAME_TIME:
        notes.append(f"the pose is singular at t = {asked:g} s, so the first regular time is used: t = {t:g} s")
    if loop.model.touch.welded:
        notes.append(STUCK)
    slips = [] if borrowed else slipping(loop, t, x)
    network, _ = read_network(scenario, loop.model.law)
    with loop.law.rewinding():
        linear = linearise_networked(loop, t, x, network)
        named = state_space(loop, t, x, linear)
    found = spectrum(linear, control_rate(scenario, loop.model.law), scenario.controller.delay)
    return LinearisationPoint(t, found, notes, named, slips)


def linearisation_points(scenario: Scenario, times: Sequence[float]) -> Iterator[LinearisationPoint]:
    """Linearise on the carry itself: run with no start error, no noise and continuous control, up to each time.

    Where that run strays, an ideal carry gives the pose. If the law cannot take another run's pose, the points end.
    """
    undisturbed = _undisturbed(scenario, only_start=not any(times))
    own = Simulator(build_carry(undisturbed), saving=False)
    loop = ClosedLoop(own.model)
    if _switches(loop):
        raise NoPoles(SWITCHES)
    ideal = None
    last = -math.inf
    for time in times:
        if time < last + SAME_TIME:  # the search for a regular pose has passed it
            continue
        instant = _travel(own, time)
        borrowed = instant is None and _follows_any_pose(loop)
        if borrowed:
            if ideal is None:
                ideal = _ideal_carry(undisturbed)
            if instant := _travel(ideal, time):
                instant = _Instant(instant.t, _adopt(loop, ideal.loop, instant.t, instant.x))
        if instant is None:
            if last == -math.inf:
                cause = "the team cannot follow the reference to a regular pose from then on"
                raise InputError(f"time = {time:g}: {cause}")
            if not borrowed and (instant := _before_straying(own, last)):
                yield _linearise_at(loop, scenario, time, instant, borrowed=False)
            return
        last = instant.t
        yield _linearise_at(loop, scenario, time, instant, borrowed)
