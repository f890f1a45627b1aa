"""The figures of README.md and docs/performance.md: `python benchmarks/run.py [SECTION ...]`.

Times are the processor's, and each ratio is of two times taken side by side. Exits 1 if a target is missed.
"""

import os

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

import dataclasses
import functools
import sys
import sysconfig
import tracemalloc
from collections.abc import Callable
from pathlib import Path
from unittest import mock

import numpy as np
import peer_fit
import peers
from batches import cores, maps, own_effect, own_laws, sweep_memory, widths
from environments import environments
from exported import exported_law
from peer_drake import drake
from timing import CARRY, CASE, GAINS, HELD, JUDGED, SCRATCH, best, missed, process, report, side_by_side

import coop
from coop.model.model import build
from coop.simulation.simulator import Simulator


def whole_run(changes: dict) -> coop.Result:
    """All of `coop run --no-report` but start-up and the verdict."""
    result = coop.simulate(coop.load_scenario(CASE, {**GAINS, "simulation.judge": False, **changes}))
    result.save(SCRATCH.name)
    return result


def single() -> None:
    scenario = CARRY.replace(HELD)
    simulator = Simulator(build(scenario))
    works = (
        peers.bare_rollout(scenario),
        lambda: coop.simulate(scenario),
        lambda: (simulator.reset(), simulator.advance()),
    )
    theirs, ours, stepping = side_by_side(*works, repeats=15)
    detail = f"{1e3 * ours:.1f} ms, of which {1e3 * stepping:.1f} in steps, against {1e3 * theirs:.1f}"
    report("one run with judge = false, times the bare rollout", theirs / ours, "≥ 2", detail)


def carry() -> None:
    """Accuracy is the largest distance of the object from a run with steps of 0.1 ms."""
    peer = peers.run_on_mujoco(CARRY, 20, 20)
    held = {"controller.rate": 1000}
    exact = whole_run({**held, "simulation.step": 1e-4}).error[:-1, :3]
    off = np.abs(peer.errors[::10] - exact).max()
    print(f"       MuJoCo is off by {off:.1g} m, gap {peer.gap:.1g} m")
    for name, changes, target in (
        ("carry, continuous control, RK4 at 1 ms", {"simulation.step": 1e-3}, "≥ 8"),
        ("carry, 1 kHz control, RK4 at 1 ms", {**held, "simulation.step": 1e-3}, "≥ 8"),
        ("carry, 1 kHz control", held, "≥ 20"),
    ):
        result, scenario = whole_run(changes), CARRY.replace(changes)
        fixed = "simulation.step" in changes  # then, like the peer, without reading and writing files
        work = functools.partial(coop.simulate, scenario) if fixed else functools.partial(whole_run, changes)
        seconds, theirs = np.min(
            [(best(work, 3), peers.run_on_mujoco(CARRY, 20, 20).seconds) for _ in range(9)], axis=0
        )
        off = np.abs(result.error[:-1, :3] - exact * ("controller.rate" in changes)).max()
        detail = f"{seconds:.4f} s against {theirs:.3f} s; off by {off:.1g} m, gap {result.summary.max_grasp_gap:.1g} m"
        report(f"{name}, times MuJoCo", theirs / seconds, target, detail)


def python_law() -> None:
    """The peer's own NumPy and Pinocchio law, unchanged, on our plant."""
    team = coop.Team(CARRY)
    law, table = peers.lean_law(team, 20, 20), peers.tabulate_reference(team, 5001)

    class Lean(coop.Controller):
        def torque(self, s: coop.Observation) -> np.ndarray:
            return law(s.q, s.v, s.position, s.rotation, s.twist, table[round(s.t * 1000)])

    scenario = CARRY.replace({"controller.rate": 1000})
    work = functools.partial(coop.simulate, scenario, controller=Lean)
    ours, theirs = np.min([(best(work, 1), peers.run_on_mujoco(CARRY, 20, 20).seconds) for _ in range(7)], axis=0)
    report("a Python law at 1 kHz, times MuJoCo", theirs / ours, "≥ 1", f"{ours:.3f} s against {theirs:.3f} s")


def row(count: int) -> dict:
    first = CARRY.to_dict()["robots"][0]
    robots = [{**first, "name": f"r{i}", "base": {**first["base"], "pose": [0, 1.2 * i, 0]}} for i in range(count)]
    return {
        "robots": robots,
        "object.mass": 10 * count,
        "object.size": [0.2, 1.2 * count, 0.1],
        "controller.rate": 1000,
    }


def scaling() -> None:
    few, many = side_by_side(*(functools.partial(whole_run, row(count)) for count in (4, 40)))
    report("40 robots, times 4", many / few, "≤ 13", f"{many:.3f} s against {few:.3f} s")
    few, many = side_by_side(*(functools.partial(coop.simulate, CARRY.replace(row(n))) for n in (100, 1000)), repeats=1)
    report("1,000 robots, times 100", many / few, "≤ 12", f"{many:.1f} s against {few:.2f} s")


def long_runs() -> None:
    times, extra = [], []
    for duration in (50, 500):
        reference = {"type": "waypoints", "times": [duration], "positions": [[0.2 * duration, 0, -0.1]]}
        changes = {"duration": duration, "reference": reference, "controller.rate": 1000}
        times.append(best(lambda changes=changes: whole_run(changes), 3))
        tracemalloc.start()
        saved = sum(array.nbytes for array in whole_run(changes).arrays.values())
        extra.append(tracemalloc.get_traced_memory()[1] / saved)
        tracemalloc.stop()
    report("500 s, times 50 s", times[1] / times[0], "≤ 11", f"{times[1]:.2f} s against {times[0]:.3f} s")
    print(f"       peak memory, times the saved samples: {extra[0]:.2f} for 50 s, {extra[1]:.2f} for 500 s")


def identification() -> None:
    """Both sides read the same two files, and start from the same guess."""
    paths = [path for path in coop.identify("manutec_r3_arm3").save(f"{SCRATCH.name}/fit") if path.suffix == ".csv"]

    def peer() -> np.ndarray:
        return peer_fit.fit([np.loadtxt(path, delimiter=",", skiprows=1) for path in paths])

    def own() -> np.ndarray:
        return np.array([estimate.value for estimate in coop.identify("manutec_r3_arm3", paths).parameters])

    (ours, theirs), apart = side_by_side(own, peer), np.abs(own() / peer() - 1).max()
    detail = f"{ours:.3f} s against {theirs:.2f} s; the estimates differ by {apart:.1g} of their size"
    report("the Manutec's fit, times solve_ivp and least_squares", theirs / ours, "≥ 10", detail)


def flexible() -> None:
    """Each side takes the quickest of its settings that keeps the tip within 2 % of the links' peak deflection."""
    import peer_beams

    scenario = coop.load_scenario("flexible_five_link", {"simulation.output_step": 0.04, "simulation.judge": False})
    arm, exact = coop.Team(scenario).dynamics(), peer_beams.tip_motion(scenario, 4, 2.5e-4)[1]
    usual = coop.simulate(scenario)

    def off(tip: np.ndarray) -> float:
        return 100 * np.linalg.norm(tip - exact, axis=1).max() / usual.summary.peak_deflection

    def own_tip(result: coop.Result) -> np.ndarray:
        return np.array([arm.tool_pose(q)[0][:2] for q in np.hstack([result.q, result.modes])])

    report("five-link tip from Exudyn's, % of the peak deflection", off(own_tip(usual)), "≤ 2", "by default")
    meshes = [(elements, 0.04 / n) for elements in (1, 2) for n in (2, 3, 4, 5, 8, 16)]
    runs = {mesh: peer_beams.tip_motion(scenario, *mesh) for mesh in meshes}
    mesh = min((mesh for mesh in meshes if off(runs[mesh][1]) <= 2), key=lambda mesh: runs[mesh][0])
    settings = (scenario.replace({"simulation.implicit": True, "simulation.tolerance": 10.0**-k}) for k in range(3, 9))
    quick = next(setting for setting in settings if off(own_tip(coop.simulate(setting))) <= 2)
    resolved = scenario.replace({"simulation.implicit": False})
    works = [functools.partial(coop.simulate, own) for own in (quick, scenario, resolved)]
    turns = [(*(best(work, 2) for work in works), peer_beams.tip_motion(scenario, *mesh)[0]) for _ in range(9)]
    ours, default, explicit, theirs = np.min(turns, axis=0)
    detail = (
        f"{ours:.4f} s, off by {off(own_tip(coop.simulate(quick))):.2g} % (implicit, {quick.simulation.tolerance:g}) "
        f"against {theirs:.3f} s, off by {off(runs[mesh][1]):.2g} % ({mesh[0]} per link, {1e3 * mesh[1]:.3g} ms)"
    )
    report("the five-link arm, times Exudyn", theirs / ours, "≥ 8", detail)
    detail = f"{default:.4f} s; {explicit:.3f} s with the explicit method, which a judged run takes"
    report("the five-link arm by default, times Exudyn", theirs / default, "≥ 3", detail)


def recursion() -> None:
    """Links that turn about alternate axes, each with two modes in each plane."""

    def thousand_calls(links: int) -> Callable[[], object]:
        path = Path(SCRATCH.name, f"chain_{links}.toml")
        link = "[[joints]]\na = 0.3\nalpha = 1.57\ninertia = [0.01, 0.01, 0.01]\n"
        beam = "beam = { length = 0.3, mass_per_length = 0.5, stiffness = 1e4 }\n"
        path.write_text("tool.position = [0.3, 0, 0]\n" + (link + beam) * links)
        arm = coop.Dynamics(path)
        q, v, a = np.random.default_rng(0).normal(0, 0.01, (3, len(arm.names)))
        return lambda: [arm.inverse_dynamics(q, v, a) for _ in range(1000)]

    few, many = side_by_side(thousand_calls(10), thousand_calls(100))
    report(
        "inverse dynamics of 100 links, times 10", many / few, "≤ 12", f"{1e3 * many:.1f} µs against {1e3 * few:.1f} µs"
    )


def judging() -> None:
    cases = {"the carry": JUDGED, "the carry at 1 kHz": JUDGED.replace({"controller.rate": 1000})}
    names = ("paper_carry", "unknown_payload", "wheeled_corner", "panel_three", "two_arm_carry", "flexible_five_link")
    cases |= {name: coop.load_scenario(CASE.parents[1] / f"faults/verdicts/{name}.toml") for name in ("slow", "shaken")}
    for name, scenario in (cases | {name: coop.load_scenario(name) for name in names}).items():
        plain = scenario.replace({"simulation.judge": False})
        judged, unjudged = side_by_side(*(functools.partial(coop.simulate, s) for s in (scenario, plain)), repeats=3)
        detail = f"{judged:.3f} s against {unjudged:.3f} s, for {scenario.duration:g} s"
        report(f"{name} judged, times unjudged", judged / unjudged, "≤ 3", detail)


def checks() -> None:
    """A judged run in an empty room, against the same with no Scene to check. In CPU time."""
    ur5 = next(Path(sysconfig.get_path("purelib")).glob("cmeel.prefix/share/**/ur5_robot.urdf"), None)
    names = ("paper_carry", "unknown_payload", "wheeled_corner", "panel_three", "panel_eight", "two_arm_carry")
    cases = {"the carry": JUDGED} | {name: coop.load_scenario(name) for name in (*names, "flexible_pair")}
    if ur5:
        arm = {"model": str(ur5), "tool": "tool0", "q": [0, -1.2, 1.5, -0.3, 1.57, 0]}
        lift = {"type": "waypoints", "times": [4.0], "positions": [[0.5, 1.0, 0.1]], "rpy": [[0, 0, 0.5]]}
        changes = {f"robots.{i}.{key}": value for i in (0, 1) for key, value in arm.items()}
        cases["two UR5s of meshes"] = JUDGED.replace(changes | {"object.mass": 4, "reference": lift})

    def unchecked(scenario: coop.Scenario) -> None:
        with mock.patch("coop.studies.run.scene_to_check", lambda _: None):
            coop.simulate(scenario)

    for name, scenario in cases.items():
        works = [functools.partial(work, scenario) for work in (coop.simulate, unchecked)]
        checked, plain = np.min([[best(work, 1) for work in works] for _ in range(5)], axis=0)
        report(f"{name} checked, times unchecked", checked / plain, "≤ 1.3", f"{checked:.3f} s against {plain:.3f} s")


def poles() -> None:
    scenario = JUDGED.replace(row(32) | {"controller.rate": None})
    report("coop stability of 32 robots, seconds", best(lambda: coop.stability(scenario), 2), "≤ 10", "at three times")


def reset() -> None:
    simulator = Simulator(build(CARRY))
    variants = [dataclasses.replace(simulator.parameters, gains={"kp": 1.0 + k, "kd": 20.0}) for k in range(200)]
    alone = best(lambda: [simulator.reset(parameters) for parameters in variants], 15) / len(variants)
    begun = best(lambda: [(simulator.reset(parameters), simulator.begin()) for parameters in variants]) / len(variants)
    anew = best(lambda: Simulator(build(CARRY)))
    detail = f"{1e3 * begun:.2f} ms with the first choice of a method; {1e3 * anew:.1f} ms to build anew"
    report("a reset to new gains, ms", 1e3 * alone, "≤ 0.2", detail)


def start_up() -> None:
    command, fresh = ["-m", "coop", "run", "paper_carry", "--no-report", "--out", SCRATCH.name], f"{SCRATCH.name}/cache"
    seconds, megabytes, busy = process(*command, env={"COOP_CACHE_DIR": fresh})
    report("first run, seconds", seconds, "≤ 35", f"with the compile; {busy:.1f} s of the processors' time")
    report("peak memory, MB", megabytes, "≤ 500", "of that run")
    _, megabytes, warm = np.min([process(*command, env={"COOP_CACHE_DIR": fresh}) for _ in range(3)], axis=0)
    imports = min(process("-c", "import numba, pinocchio, scipy.linalg")[2] for _ in range(3))
    detail = f"{warm:.2f} s and {megabytes:.0f} MB against {imports:.2f} s"
    report("warm paper_carry process, times the imports", warm / imports, "≤ 2.5", detail)
    command = ["-m", "coop", "sweep", "paper_carry", "--vary", "controller.kd=5:40:8", "--no-report", "--jobs", "1"]
    first, second = (process(*command, "--out", f"{fresh}_{k}", env={"COOP_CACHE_DIR": fresh})[2] for k in range(2))
    report("the extra compile for a first sweep, seconds", first - second, "≤ 40", "after that run")


def page() -> None:
    """Whole processes, by turns, in CPU time."""
    for name in ("paper_carry", "panel_three"):
        command = ["-m", "coop", "run", name, "--out", f"{SCRATCH.name}/{name}"]
        rounds = [[process(*command)[2], process(*command, "--no-report")[2]] for _ in range(3)]
        drawn, bare = np.min(rounds, axis=0)
        detail = f"{drawn:.2f} s against {bare:.2f} s"
        report(f"coop run {name} with its page and plots, times --no-report", drawn / bare, "≤ 2", detail)


if __name__ == "__main__":
    sections = {
        f.__name__: f
        for f in (
            single,
            carry,
            python_law,
            maps,
            own_laws,
            own_effect,
            widths,
            cores,
            environments,
            exported_law,
            drake,
            sweep_memory,
            scaling,
            long_runs,
            identification,
            flexible,
            recursion,
            judging,
            checks,
            poles,
            reset,
            start_up,
            page,
        )
    }
    coop.simulate(CARRY)
    for name in sys.argv[1:] or sections:
        sections[name]()
    sys.exit(bool(missed))
