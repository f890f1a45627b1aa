"""The judge, against loops whose stability is known, and against the cases that it once got wrong."""

import numpy as np
import pytest
from scipy.integrate import solve_ivp

import coop
from tests.analysis.verdict.judging import verdict_of
from tests.analysis.verdict.loops import axis_rate
from tests.support import CASES

FAULTS = CASES.parent / "faults/verdicts"
LAWS = CASES.parent / "faults/laws"
PAYLOAD = {"controller.type": "backstepping"}
EXACT = PAYLOAD | {"controller.model": None, "reference.offset": [0.001, 0, 0]}
TWISTING = {"controller.type": f"{FAULTS}/payload_laws.py:Twisting", "controller.rate": 500, "controller.model": None}


def judged(source, changes=None, law=None):
    return coop.simulate(coop.load_scenario(source, changes), controller=law).summary


@pytest.mark.parametrize(
    ("name", "verdict", "rate"),
    [
        ("slow", "unstable", 0.015),
        ("shaken", "unstable", 0.275),
        ("scheduled", "unstable", 0.539),
        ("mit_rule", "unstable", 0.136),
        ("mathieu", "unstable", 0.493),
        ("switched_grows", "unstable", 1.067),
        ("switched_decays", "stable", -0.291),
        ("kapitza", "stable", -1.196),
        ("force_loop", "unstable", 0.746),
        ("hard_spring", "stable", -0.75),
        ("windup", "unstable", None),
    ],
)
def test_loops_that_frozen_poles_get_wrong(name, verdict, rate):
    summary = judged(FAULTS / f"{name}.toml")
    assert summary.verdict == verdict
    if rate:
        assert summary.growth_rate == pytest.approx(rate, rel=0.02)
        assert summary.growth_rate_estimated == (name not in ("slow", "force_loop"))
        assert ("at about" in summary.stability_answer().explanation) == summary.growth_rate_estimated


@pytest.mark.parametrize("name", ["shaken", "mit_rule", "switched_grows", "switched_decays", "windup", "saturated"])
def test_the_duration_does_not_change_the_verdict(name):
    scenario = coop.load_scenario(FAULTS / f"{name}.toml")
    verdicts = {verdict_of(scenario.replace({"duration": duration})).verdict for duration in (2, 5, 10)}
    assert len(verdicts) == 1


@pytest.mark.parametrize("name", ["pressing", "saturated"])
def test_a_loop_that_is_held_back_is_stable_and_off_target(name):
    summary = judged(FAULTS / f"{name}.toml")
    assert (summary.verdict, summary.on_target, summary.outcome) == ("stable", False, "left_reference")


WEAK = {"robots[0].torque_limits": [4, 99], "plant.saturation": True}


@pytest.mark.parametrize(
    "changes",
    [
        {},
        {"reference": {}, "start.joints": {"joint_1": 4.0}},
        WEAK | {"reference.formulas.joint_1": "min(8*max(t-0.1, 0), 4)"},
    ],
)
def test_an_error_that_the_reference_or_the_start_makes_ends_no_run(changes):
    summary = judged(FAULTS / "large_step.toml", changes)
    assert summary.status == "completed" and summary.max_error > 1


def test_a_goal_far_away_is_reached():
    summary = judged("unknown_payload", EXACT | {"reference": {"offset": [4, 0, 0]}, "controller.kp": 2})
    assert (summary.status, summary.verdict, summary.on_target) == ("completed", "stable", True)


class Burst(coop.Controller):
    """Stable, but for a second in which each axis grows at `growth`."""

    growth = 0.0

    def torque(self, s):
        damping = -2 * self.growth if 3 < s.t < 4 else 20
        return s.computed_torque(s.acceleration_for(-400 * s.error - damping * s.error_rate))


@pytest.mark.parametrize("duration", [2, 5])
@pytest.mark.parametrize(("growth", "verdict"), [(4.0, "stable"), (11.0, "unstable")])
def test_a_burst_of_growth_counts_by_its_size(growth, verdict, duration):
    law = type("Law", (Burst,), {"growth": growth})
    summary = judged(FAULTS / "mathieu.toml", {"controller": {}, "duration": duration}, law)
    assert summary.verdict == verdict
    assert np.exp(growth) / 30 < summary.amplification < 2 * np.exp(growth)


def test_a_driven_error_is_not_settled():
    assert judged(FAULTS.parent / "defaults/never_settles.toml").outcome == "driven"


@pytest.mark.no_cover
def test_a_law_with_thousands_of_states_is_judged():
    assert judged(LAWS / "network.toml", {"duration": 2}).verdict == "stable"


def test_a_law_with_memory_is_told_that_it_needs_a_rate():
    summary = judged(LAWS / "eight.toml", {"controller.type": "slips.py:Summing"})
    assert summary.verdict == "undecided" and "controller.rate" in summary.reason


class Shaking(coop.Controller):
    def torque(self, s):
        return s.computed_torque(s.acceleration_for(-100 * s.error - 20 * s.error_rate + 0.05 * np.random.randn(6)))


@pytest.mark.parametrize(("changes", "law"), [({"controller.type": "slips.py:Dithered"}, None), ({}, Shaking)])
def test_a_dither_leaves_the_rate_alone(changes, law):
    summary = judged(LAWS / "eight.toml", changes | {"controller.rate": 200}, law)
    assert summary.growth_rate == pytest.approx(axis_rate(20, 100, rate=200), rel=0.02)


def test_a_carry_with_no_start_error_is_judged():
    summary = judged("paper_carry")
    assert (summary.verdict, summary.growth_rate) == ("stable", pytest.approx(-1000, rel=0.01))


@pytest.mark.no_cover
def test_a_wrong_payload_is_stable_at_every_positive_gain():
    scenario = coop.load_scenario("unknown_payload", PAYLOAD | {"controller.model.object_mass": 8, "duration": 4})
    table = coop.sweep(scenario, {"controller.kp": "1:8:8", "controller.kd": "1:8:8"}, jobs=1)
    assert "unstable" not in table["verdict"]
    assert np.count_nonzero(table["verdict"] == "stable") > 56


def test_a_push_is_not_growth():
    assert judged("sideways_push", {"duration": 4}).verdict == "stable"
    late = judged(FAULTS / "late_push.toml")
    assert (late.verdict, late.growth_rate) == ("stable", pytest.approx(-10, rel=0.01))


def test_a_negative_integral_gain_is_found():
    law = {"controller.type": f"{FAULTS}/payload_laws.py:Pid", "controller.ki": -30}
    summary = judged("unknown_payload", EXACT | law | {"reference.offset": [0.01, 0, 0]})
    rate = np.roots([1, 20, 100, -30]).real.max()
    assert (summary.verdict, summary.growth_rate) == ("unstable", pytest.approx(rate, rel=0.01))


def test_an_axis_that_nothing_excites_is_found_and_named():
    scenario = coop.load_scenario("unknown_payload", EXACT | {"controller.kd": [10] * 6})
    table = coop.sweep(scenario, {"controller.kd[5]": [-3, -2, 1]}, jobs=1)
    assert list(table["verdict"]) == ["unstable", "unstable", "stable"]
    assert "turn about z" in table["grows"][1]


def test_runaway_self_motions_are_unstable():
    summary = judged("unknown_payload", EXACT | {"controller.posture_kd": -1, "duration": 12})
    assert (summary.verdict, summary.growth_rate) == ("unstable", pytest.approx(0.5, rel=0.1))
    assert "self-motion" in summary.grows


def test_a_collapsed_arm_has_left_its_reference():
    table = coop.sweep(coop.load_scenario("saturation", PAYLOAD), {"controller.kp": [10]}, jobs=1)
    assert (table["outcome"][0], table["on_target"][0]) == ("left_reference", False)


def test_run_sweep_and_compare_agree():
    scenario = coop.load_scenario("paper_carry", {"controller.kp": 1.2, "controller.kd": -1.4})
    run = coop.simulate(scenario).summary
    table = coop.sweep(scenario, {"controller.kp": [1.2]}, jobs=1)
    compared = coop.compare(scenario, {"same": {"type": "backstepping", "kp": 1.2, "kd": -1.4}}).results["same"].summary
    assert run.verdict == table["verdict"][0] == compared.verdict == "unstable"
    assert run.growth_rate == table["growth_rate"][0] == compared.growth_rate
    assert run.growth_rate == pytest.approx(np.roots([1, -0.2, 1 - 1.2 * 1.4]).max(), rel=0.01)


def test_a_slowly_sampled_loop_gets_its_own_rate():
    assert judged("unknown_payload", EXACT | {"controller.rate": 20}).growth_rate == pytest.approx(-7, rel=0.1)


def test_a_tiny_delay_is_as_none():
    none, tiny = (judged("unknown_payload", {"controller.delay": delay}) for delay in (0, 1e-7))
    assert (tiny.status, tiny.verdict) == ("completed", none.verdict)
    assert tiny.max_error == pytest.approx(none.max_error, rel=1e-4)


def test_a_switching_law_has_no_poles_and_chatters():
    found = coop.stability(coop.load_scenario("unknown_payload", TWISTING))
    assert found.margins is None and not len(found.poles) and "cannot be linearised" in found.notes[0]
    summary = judged("unknown_payload", TWISTING)
    assert (summary.verdict, summary.outcome) == ("stable", "chatter")
    assert 0 < summary.oscillation < 1e-3


@pytest.mark.no_cover
def test_stability_looks_along_the_motion():
    scenario = coop.load_scenario("wheeled_corner", {"controller.delay": 0.05})
    found = coop.stability(scenario)
    assert found.stable is False and found.time > 0
    at_the_start = coop.stability(scenario, time=0)
    assert at_the_start.stable
    assert any("the run as a whole is unstable" in note for note in at_the_start.notes)


def test_forces_at_a_singularity_are_not_to_be_relied_on():
    summary = judged(FAULTS / "full_stretch.toml")
    assert [warning for warning in summary.warnings if "at a singularity" in warning and "do not rely" in warning]


def test_a_law_derived_from_a_built_in_one_runs():
    assert judged("paper_carry", {"controller.type": f"{FAULTS}/payload_laws.py:Derived"}).status == "completed"


def test_judging_leaves_the_saved_run_alone():
    changes = {"duration": 2, "controller.rate": 500, "controller.delay": 0.004, "plant.noise.position": 1e-5}
    with_it, without = (
        coop.simulate(coop.load_scenario("unknown_payload", changes | {"simulation.judge": on})) for on in (True, False)
    )
    assert (without.summary.verdict, without.summary.reason) == ("undecided", "simulation.judge is false")
    for name, array in without.arrays.items():
        np.testing.assert_array_equal(with_it.arrays[name], array, err_msg=name)


def test_a_steady_error_is_told_from_settling():
    assert judged("unknown_payload", PAYLOAD).outcome == "steady_error"
    assert judged("unknown_payload", EXACT).outcome == "settled"


class VanDerPol(coop.Controller):
    """ë − μ (1 − (e / a)²) ė + ω² e = 0 along x, whose cycle has the amplitude 2a."""

    def torque(self, s):
        damping = np.full(6, 20.0)
        damping[0] = -4 * (1 - (s.error[0] / 0.005) ** 2)
        return s.computed_torque(s.acceleration_for(-100 * s.error - damping * s.error_rate))


def test_a_limit_cycle_is_given_with_its_size():
    summary = judged("unknown_payload", EXACT | {"duration": 8}, VanDerPol)
    assert (summary.verdict, summary.outcome) == ("unstable", "limit_cycle")
    assert summary.oscillation == pytest.approx(0.01, rel=0.03)


class Modulated(coop.Controller):
    """Each axis obeys Mathieu's equation with damping."""

    depth = 0.0
    frequency = 10.0
    damping = 0.5

    def torque(self, s):
        stiffness = 25 * (1 + self.depth * np.cos(self.frequency * s.t))
        return s.computed_torque(s.acceleration_for(-stiffness * s.error - self.damping * s.error_rate))


@pytest.mark.no_cover
@pytest.mark.parametrize(("depth", "frequency", "damping"), [(0.8, 10.0, 0.5), (0.3, 10.0, 0.2), (-2.0, 20.0, 2.0)])
def test_gains_that_change_with_time_get_floquets_exponent(depth, frequency, damping):
    def rate(t, x):
        return (np.array([[0, 1], [-25 * (1 + depth * np.cos(frequency * t)), -damping]]) @ x.reshape(2, 2)).ravel()

    period = 2 * np.pi / frequency
    monodromy = solve_ivp(rate, [0, period], np.eye(2).ravel(), rtol=1e-9, atol=1e-12).y[:, -1].reshape(2, 2)
    exponent = np.log(np.abs(np.linalg.eigvals(monodromy)).max()) / period
    law = type("Law", (Modulated,), {"depth": depth, "frequency": frequency, "damping": damping})
    summary = judged("two_arm_carry", {"reference": {}, "controller": {}, "duration": 4}, law)
    assert summary.verdict == ("stable" if exponent < 0 else "unstable")
    assert summary.growth_rate == pytest.approx(exponent, rel=0.1)


class Queued(coop.Controller):
    def setup(self, s):
        self.queue = [np.zeros(6)] * 7

    def torque(self, s):
        self.queue.append(25 * s.error + 10 * s.error_rate)
        return s.computed_torque(s.acceleration_for(-self.queue.pop(0)))


def test_a_queue_of_commands_is_judged_as_a_delay():
    summary = judged("two_arm_carry", {"reference": {}, "controller": {"rate": 200}, "duration": 3}, Queued)
    assert summary.growth_rate == pytest.approx(axis_rate(10, 25, rate=200, delay=7 / 200), rel=0.1)


@pytest.mark.parametrize("duration", [4, 5, 7])
def test_a_run_that_is_kicked_onto_its_limit_cycle_is_not_stable(duration):
    push = {"on": "object", "force": [10, 0, 0], "start": 0.1, "end": 0.2}
    summary = judged("unknown_payload", EXACT | {"duration": duration, "plant.pushes": [push]}, VanDerPol)
    assert (summary.verdict, summary.outcome) == ("unstable", "limit_cycle")


def test_a_solver_that_gives_up_is_not_instability(monkeypatch):
    monkeypatch.setattr("coop.simulation.stepping.choice.STALL_STEP", 0.01)  # so that a stiff, stable loop stalls
    summary = judged("paper_carry", {"simulation.tolerance": 1e-12, "controller.kp": 3000, "controller.kd": 3000})
    assert (summary.status, summary.verdict, summary.outcome) == ("stopped", "undecided", "stopped")


@pytest.mark.parametrize("duration", [0.5, 1.0])
def test_growth_that_ends_with_a_singular_start_is_not_called_unstable(duration):
    for mass in (9.0, 10.6, 11.0, 11.4, 12.0):
        changes = {"duration": duration, "object.mass": mass, "controller.model.object_mass": 10.0}
        found = verdict_of(coop.load_scenario("paper_carry", changes))
        assert found.verdict != "unstable", found
