"""The sections of run.py that time many runs at once, against MuJoCo's bare rollout."""

import contextlib
import functools
import os
import time
from collections.abc import Callable, Iterator
from unittest import mock

import numpy as np
import peers
from timing import CARRY, CASE, CORES, HELD, JUDGED, SCRATCH, best, process, report, side_by_side

import coop
from coop.simulation.lanes.group import Lanes, lane_width

MAP = {"controller.kp": "-5:50:32", "controller.kd": "-5:50:32"}
SMALL_MAP = {"controller.kp": "-5:50:4", "controller.kd": "-5:50:8"}
WARMING_MAP = {"controller.kp": "-5:50:12", "controller.kd": "-5:50:12"}  # after which all has been traced


class PlainLaw(coop.Controller):
    """Backstepping, as a user would write it."""

    kp = 20.0
    kd = 20.0

    def torque(self, s: coop.Observation) -> np.ndarray:
        wanted = np.zeros(6)
        for axis in range(6):
            wanted[axis] = -(self.kp + self.kd) * s.error_rate[axis] - (1 + self.kp * self.kd) * s.error[axis]
        return s.computed_torque(s.acceleration_for(np.clip(wanted, -1e6, 1e6)))


class Drag(coop.Effect):
    c = 20.0

    def wrench(self, p: coop.PlantView) -> np.ndarray:
        return -self.c * p.twist * np.sqrt(1 + p.twist @ p.twist)


@contextlib.contextmanager
def time_in(owner: type, method: str) -> Iterator[list[float]]:
    total = [0.0]
    original = getattr(owner, method)

    def timed(instance: object) -> None:
        began = time.process_time()
        original(instance)
        total[0] += time.process_time() - began

    with mock.patch.object(owner, method, timed):
        yield total


def _beside(rollout: Callable[[], object], scenario: coop.Scenario) -> tuple[float, float, float, coop.Sweep]:
    """The mean seconds of a point, of its steps in lanes, and of the rollouts that take turns with the points."""
    theirs = []

    def progress(done: float) -> None:
        if round(done * 1024) % 32 == 0:
            theirs.append(best(rollout, 1))

    coop.sweep(scenario, WARMING_MAP, jobs=1)
    with time_in(Lanes, "advance") as in_lanes:
        began = time.process_time()
        table = coop.sweep(scenario, MAP, jobs=1, progress=progress)
        ours = time.process_time() - began - sum(theirs)
    return ours / len(table), in_lanes[0] / len(table), float(np.mean(theirs)), table


def maps() -> None:
    """Both sides have one core. Each point of ours also runs its law, which the rollout does not."""
    rollout = peers.bare_rollout(CARRY.replace(HELD))
    for name, scenario, target in (("with judge = false", CARRY, "≥ 8"), ("with its verdict", JUDGED, "≥ 3")):
        ours, stepping, theirs, table = _beside(rollout, scenario.replace(HELD))
        detail = (
            f"{1e3 * ours:.1f} ms, of which {1e3 * stepping:.1f} in {lane_width()} lanes, against {1e3 * theirs:.1f}"
        )
        report(f"a point of the 32 × 32 map {name}, times the bare rollout", theirs / ours, target, detail)
    lean = min(peers.run_on_mujoco(CARRY, 20, 20).seconds for _ in range(3))
    report("that point, times MuJoCo with a NumPy law", lean / ours, "≥ 50", f"against {1e3 * lean:.0f} ms")
    poles = [np.roots([1, p + d, 1 + p * d]).real.max() for p, d in zip(table["controller.kp"], table["controller.kd"])]
    agreed = np.count_nonzero(table["verdict"] == np.where(np.array(poles) < 0, "stable", "unstable"))
    print(f"       {table.sentence()} {agreed} verdicts are those of the error law under continuous control")


def own_laws() -> None:
    built_in = CARRY.replace(HELD)
    own = built_in.replace({"controller.type": f"{__file__}:PlainLaw"})
    maps = [functools.partial(coop.sweep, scenario, WARMING_MAP, jobs=1) for scenario in (own, built_in)]
    ours, theirs = side_by_side(*maps, repeats=6)
    detail = f"{ours:.2f} s against {theirs:.2f} s for 144 points"
    report("a point under a plain NumPy law, times a built-in's", ours / theirs, "≤ 1.5", detail)
    printed = built_in.replace({"controller.type": f"{CASE.parents[2]}/examples/02_equation_38.py:Equation38"})
    ours, theirs = side_by_side(*(functools.partial(coop.simulate, s) for s in (printed, built_in)), repeats=15)
    detail = f"{1e3 * ours:.1f} ms against {1e3 * theirs:.1f}"
    report("a run under equation 38 as printed, times backstepping's", ours / theirs, "≤ 3", detail)


def own_effect() -> None:
    plain = CARRY.replace(HELD)
    affected = plain.replace({"plant.effects": [{"type": f"{__file__}:Drag"}]})
    maps = [functools.partial(coop.sweep, scenario, WARMING_MAP, jobs=1) for scenario in (affected, plain)]
    ours, theirs = side_by_side(*maps, repeats=6)
    detail = f"{ours:.2f} s against {theirs:.2f} s for 144 points"
    report("a point with a user's effect, times one without", ours / theirs, "≤ 1.3", detail)


def widths() -> None:
    """What lanes gain, and that they change no number."""
    scenario, found = JUDGED.replace(HELD), {}
    for width in "1248":
        with mock.patch.dict(os.environ, COOP_LANES=width):
            table = coop.sweep(scenario, SMALL_MAP, jobs=1)
            seconds = best(
                lambda: coop.sweep(CARRY.replace(HELD), SMALL_MAP | {"controller.kp": "-5:50:12"}, jobs=1), 2
            )
        found[width] = seconds, table
    alone = found["1"][1]
    differences = sum(
        np.count_nonzero((table[name] != alone[name]) & (alone[name] == alone[name]))
        for _, table in found.values()
        for name in ("verdict", "outcome", "feasible", *alone.metrics)
    )
    gains = ", ".join(f"{width} lanes {found['1'][0] / seconds:.1f}" for width, (seconds, _) in found.items())
    report("cells of a map that differ between widths", differences, "≤ 0", f"unjudged, times single runs: {gains}")


def cores() -> None:
    """In the time on the wall, with the workers' start."""
    one, all_ = (best(lambda n=n: coop.sweep(JUDGED, MAP, jobs=n), 1, time.perf_counter) for n in (1, CORES))
    report(f"the map on {CORES} cores, times one", one / all_, "≥ 1.7", f"{all_:.1f} s against {one:.1f} s")


def sweep_memory() -> None:
    """Points that share one Model, and points that each have a Model and a Scene of their own."""
    command = ["-m", "coop", "sweep", str(CASE), "--set", "duration=0.05", "--no-report", "--jobs", "1"]
    wall = ["--set", "obstacles=[{size=[3, 0.1, 2], position=[0, 2, 1]}]"]
    for name, options, span in (("gains", [], "controller.kd=1:50"), ("walls", wall, "obstacles.0.position.1=0.5:2")):
        small, large = (
            process(*command, *options, "--vary", f"{span}:{n}", "--out", f"{SCRATCH.name}/{name}_{n}")[1]
            for n in (100, 10000)
        )
        report(f"memory of 10,000 {name}, times 100", large / small, "≤ 1.1", f"{large:.0f} MB against {small:.0f} MB")
