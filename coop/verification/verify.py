"""Holding a scenario's result against two other engines."""

import dataclasses
import importlib.util
import math
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from coop.control.interface import pose_error
from coop.errors import InputError, missing_extra
from coop.kernel.constants import INSTANT
from coop.model.model import Model, build
from coop.model.parameters.noise import has_noise, without_noise
from coop.result import Result
from coop.robot.held import held_rows
from coop.scenario.scenario import Scenario
from coop.simulation.closed_loop import ClosedLoop
from coop.simulation.simulator import Simulator
from coop.studies.run import collect
from coop.summary import Event
from coop.verification import pinocchio_check
from coop.verification.cross_checks import CrossCheck, Examiner
from coop.verification.mjcf import omissions
from coop.wording import MIXED_UNITS

SETTLING = 0.05  # s: left out after the start and after each event, while MuJoCo's soft welds take up the load
FAR = 0.1  # m or rad: a run that diverges is compared up to this error
GENTLE = 0.01  # m/s: a landing that is no faster is no impact
CLOSED = 5e-5  # m or rad: half of what the object's pose may differ by. A grasp with a wider gap is still closing
BEFORE_UPSET = 0.005  # s: left out before a slip or an impact
MOST_SAMPLES = 250
MOST_NAMED = 6

# MuJoCo's step
LONGEST_STEP = 2.5e-4  # s
STEP_SHARE = 0.1  # of the loop's fastest time constant, and of the control period
REFINEMENT = 4  # the factor by which it is shortened, while the two disagree
CONVERGING = 0.6  # a shorter step that leaves more than this share of a difference shows that it is not the cause
MOST_STEPS = 1_000_000


@dataclass(eq=False)
class Verification:
    result: Result
    samples: np.ndarray
    checks: list[CrossCheck] = field(default_factory=list)
    unchecked: list[str] = field(default_factory=list)
    mujoco_step: float | None = None
    mujoco_tau: np.ndarray | None = None  # at `samples`

    @property
    def passed(self) -> bool:
        return all(check.passed for check in self.checks)


def _choose_samples(loop: ClosedLoop, result: Result) -> np.ndarray:
    t = result.t
    spacing = loop.parameters.solver.output_step
    kept = np.abs(t / spacing - np.round(t / spacing)) < 1e-6
    for event in (0.0, *loop.event_times()):
        kept &= (t < event - 1e-9) | (t >= event + SETTLING - 1e-9)
    if result.summary.status != "completed":
        kept &= np.maximum.accumulate(np.abs(result.error).max(axis=1)) < FAR
    if not kept.any():
        raise InputError(f"the run has no sample to compare: it must last over {SETTLING} s without diverging")
    return np.flatnonzero(kept)[:: math.ceil(kept.sum() / MOST_SAMPLES)]


def _gap_at_grasp(loop: ClosedLoop, result: Result, event: Event) -> float:
    """The widest (m or rad) that a weld's gap gets, judging by its size and its rate when the arm takes hold."""
    team = loop.model.team
    i = team.grasp_names.index(event.subject)
    grasp = team.grasps[i]
    if grasp.spec.is_elastic or grasp.spec.type == "friction":
        return 0.0
    state = result.state(min(int(np.searchsorted(result.t, event.time - INSTANT)), len(result.t) - 1))
    tool = team.robots[grasp.robot].tool_pose(state.q[team.slices[grasp.robot]], grasp.arm)
    place = state.position + state.rotation @ grasp.position
    gap = pose_error(tool.translation, tool.rotation, place, state.rotation @ grasp.rotation)
    coupling = team.coupling(state)
    rate = (coupling.jacobian @ state.v - coupling.grasp_matrix @ state.twist)[6 * i : 6 * i + 6]
    H = held_rows(grasp.spec, state.rotation @ grasp.rotation)
    widest = np.abs(H @ gap) + np.abs(H @ rate) / (math.e * loop.plant.stabilisation)
    return float(widest.max())


def _first_upset(loop: ClosedLoop, result: Result) -> Event | None:
    """Engines differ in how they slip, collide and close a gap, so they are compared only before that."""
    calm = ("push", "grasp", "release", "stick", "lift_off", "landing")
    for event in result.summary.events:
        if event.pad or event.kind not in calm or (event.speed or 0) > GENTLE:
            return event
        if event.kind == "grasp" and (gap := _gap_at_grasp(loop, result, event)) > CLOSED:
            text = f"{event.text} across a gap of {gap:.1g} ({MIXED_UNITS})"
            return dataclasses.replace(event, text=text)
    return None


def _fastest_pole(simulator: Simulator) -> float:
    """Of the loop, without the rate at which coop's contact closes a gap."""
    if simulator.model.touch.solving and (stuck := simulator.model.stuck(simulator.parameters)):
        simulator = Simulator(stuck, saving=False)
    simulator.begin()
    return simulator.progress.fastest


def _fair_step(scenario: Scenario, rate: float | None, fastest: float) -> float:
    """Short beside the loop's fastest pole, and if it can be, a divisor of the output step and of the period."""
    spacing = scenario.simulation.output_step
    longest = min(LONGEST_STEP, STEP_SHARE / max(fastest, rate or 0.0, 1.0))
    fewest = math.ceil(spacing / longest)
    if rate:
        for count in range(fewest, 8 * fewest):
            steps_in_a_period = count / spacing / rate
            if abs(math.remainder(steps_in_a_period, 1)) < 1e-9:
                return spacing / count
    return spacing / fewest


def _require_rigid(loop: ClosedLoop) -> None:
    team = loop.model.team
    if loop.record.affected:
        raise InputError(
            "plant.effects are not built for MuJoCo or Pinocchio, so nothing here can be checked; "
            "--set plant.effects=none checks the team without them"
        )
    if beams := team.beam_names[:MOST_NAMED]:
        raise InputError(
            f"neither MuJoCo nor Pinocchio has assumed modes, so nothing here can be checked ({', '.join(beams)}); "
            "--set plant.stiffness_scale=inf checks the rigid team"
        )
    if elastic := [team.joint_names[i] for i in loop.drives.elastic][:MOST_NAMED]:
        raise InputError(
            f"elastic joints are not built for MuJoCo or Pinocchio, so nothing here can be checked "
            f"({', '.join(elastic)}); --set 'robots[*].actuators.stiffness=0' checks the rigid team"
        )


def _add_mujoco_checks(
    found: Verification,
    examiner: Examiner,
    model: Model,
    step: float,
    mjcf: str | None,
    progress: Callable[[float], None] | None,
) -> None:
    """With ever shorter steps, which also make the welds stiffer, until the two agree or stop converging."""
    from coop.verification.mujoco_run import run_on_mujoco

    times = found.result.t[found.samples]
    lacking = omissions(model.team)
    if times[-1] / step > MOST_STEPS:
        lacking.append(f"MuJoCo would need over {MOST_STEPS:,} steps of {step:.2g} s to follow this loop")
    if lacking:
        found.unchecked += [f"not run on MuJoCo: {why}" for why in lacking]
        return
    last = math.inf
    while times[-1] / step <= MOST_STEPS:
        motion = run_on_mujoco(model, times, step, mjcf, progress)
        checks = examiner.against_mujoco(motion.x, motion.tau, motion.wrench)
        found.mujoco_step = step
        found.mujoco_tau = motion.tau
        worst = max(np.nan_to_num(check.difference / check.tolerance, nan=1e300) for check in checks)
        if worst <= 1 or worst > CONVERGING * last:
            break
        last = worst
        step /= REFINEMENT
    found.checks += checks


def verify(
    scenario: Scenario, mjcf: str | None = None, progress: Callable[[float], None] | None = None
) -> Verification:
    """`mjcf` stands in for the export, to hold the scenario against a model that has been edited."""
    if importlib.util.find_spec("mujoco") is None:
        raise missing_extra("verify", "MuJoCo", "mujoco")
    noisy = has_noise(scenario)
    if noisy:
        scenario = without_noise(scenario)
    simulator = Simulator(build(scenario))
    loop = simulator.loop
    _require_rigid(loop)
    fastest = _fastest_pole(simulator)
    simulator.advance()
    result = collect(simulator)
    found = Verification(result, _choose_samples(loop, result))

    examiner = Examiner(loop, result, found.samples)
    found.checks.append(examiner.inverse_dynamics())
    if upset := _first_upset(loop, result):
        found.unchecked.append(f"{upset.sentence()}, and from then on only the inverse dynamics are compared")
        before = found.samples[result.t[found.samples] < upset.time - BEFORE_UPSET]
        if not len(before):
            return found
        found.samples = before
        examiner = Examiner(loop, result, before)

    if noisy:
        found.unchecked.append("sensor noise is switched off on both sides")
    found.unchecked += examiner.notes()
    if loop.record.driven or loop.networked:
        found.unchecked.append("servos, lag, odometry and the network are coop's own on both sides")
    if result.summary.status != "completed":
        end = result.t[found.samples[-1]]
        found.unchecked.append(f"the run diverges, and is compared only up to t = {end:.3g} s")

    if reason := pinocchio_check.unsupported(loop.model):
        found.unchecked.append(reason)
    else:
        found.checks += examiner.forward_dynamics()
    step = _fair_step(scenario, loop.parameters.control.rate, fastest)
    _add_mujoco_checks(found, examiner, loop.model, step, mjcf, progress)
    return found
