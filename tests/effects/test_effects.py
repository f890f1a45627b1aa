"""Effects against closed forms, and against the same physics put in another way."""

import cProfile

import numpy as np
import pytest
from numpy.testing import assert_allclose

import coop
from tests import traced
from tests.support import CASES

QUICK = {"duration": 0.5, "simulation.judge": False}
HOLD = {"reference.type": "hold"}
PP = {"model": "pp", "base": {"type": "fixed"}}


class Spring(coop.Effect):
    k = 0.0
    c = 0.0

    def setup(self, p):
        self.rest = p.q

    def forces(self, p):
        return -self.k * (p.q - self.rest) - self.c * p.v


class Gust(coop.Effect):
    force = 20.0

    def wrench(self, p):
        return np.array([self.force * np.sin(3 * p.t), 0, 0, 0, 0, 1.0])


class Lag(coop.Effect):
    time_constant = 0.02
    signals = ("given",)

    def setup(self, p):
        return np.zeros(len(p.q))

    def actuate(self, p, torque):
        p.state_rate[:] = (torque - p.state) / self.time_constant
        self.given = p.state
        return p.state


class SlowEncoder(coop.Effect):
    time_constant = 0.02

    def setup(self, p):
        return p.q

    def sense(self, p, measured):
        p.state_rate[:] = (measured.q - p.state) / self.time_constant
        measured.q = p.state


class Latching(coop.Effect):
    def wrench(self, p):
        if p.t > 0.1:
            self.is_broken = True
        return np.ones(6) * getattr(self, "is_broken", False)


def own(kind, **parameters):
    return {"type": f"{__file__}:{kind.__name__}", **parameters}


def affected(scenario, *effects, **changes):
    return scenario.replace({"plant.effects": list(effects), **changes})


@pytest.fixture(scope="module")
def slides():
    """Two slides with nothing to hold, under backstepping: ë + 20 ė + 101 e = 0."""
    return coop.load_scenario({"duration": 1.0, "robots": [PP], "start": {"joints": {"joint_1": 0.01}}})


def masses_of(scenario):
    return np.diag(coop.Team(scenario).coupling().mass_matrix)


def assert_has_poles(found, *polynomials):
    for pole in np.concatenate([np.roots(polynomial) for polynomial in polynomials]):
        assert np.abs(found.poles - pole).min() < 1e-4 * abs(pole)


def test_a_spring_gives_the_poles_of_theory(slides):
    found = coop.stability(affected(slides, own(Spring, k=300.0, c=4.0)))
    assert found.stable
    assert_has_poles(found, *([1, 20 + 4 / m, 101 + 300 / m] for m in masses_of(slides)))


def test_a_spring_that_pushes_away_is_unstable_beyond_the_laws_stiffness(slides):
    limit = -101 * masses_of(slides).min()
    table = coop.sweep(affected(slides, own(Spring)), {"plant.effects[0].k": [0.9 * limit, 1.1 * limit]}, jobs=1)
    assert table["verdict"].tolist() == ["stable", "unstable"]


def test_an_effects_state_has_its_poles_too(slides):
    found = coop.stability(affected(slides, own(SlowEncoder, time_constant=0.05)))
    assert_has_poles(found, np.polyadd(np.polymul([1, 20, 0], [0.05, 1]), [101]))
    assert len(found.poles) == 6


def test_a_sensors_state_goes_on_between_control_instants(slides):
    scenario = affected(slides.replace(QUICK), own(SlowEncoder))
    continuous = coop.simulate(scenario)
    sampled = coop.simulate(scenario.replace({"controller.rate": 20_000}))
    assert_allclose(sampled.q, continuous.q, atol=1e-5)


def test_a_reversed_motor_is_unstable_at_the_rate_of_theory(slides):
    fault = {"type": "motor_fault", "on": "joint_1", "effectiveness": -1, "start": 0.1}
    summary = coop.simulate(affected(slides, fault, duration=0.3)).summary
    assert summary.verdict == "unstable"
    assert summary.growth_rate == pytest.approx(np.roots([1, -20, -101]).max(), rel=0.01)
    assert [(event.kind, event.time) for event in summary.events] == [("effect", 0.1)]


@pytest.mark.usefixtures("motion_only")
def test_a_fault_gives_what_its_formula_says_and_only_while_it_lasts(carry):
    fault = {"on": "left/joint_2", "start": 0.1, "end": 0.3, "effectiveness": 0.5, "bias": 7.0, "dead_zone": 2.0}

    class Telling(coop.laws.Backstepping):
        signals = ("asked",)

        def torque(self, s):
            self.asked = super().torque(s)
            return self.asked

    result = coop.simulate(affected(carry.replace(QUICK), {"type": "motor_fault", **fault}), controller=Telling)
    expected = result.signal_asked.copy()
    during = (result.t > 0.1 - 1e-9) & (result.t < 0.3 - 1e-9)
    asked = expected[during, 10]
    expected[during, 10] = 0.5 * (asked - 2 * np.sign(asked)) + 7
    assert_allclose(result.tau, expected, atol=1e-9)


@pytest.mark.usefixtures("motion_only")
def test_a_wrench_is_a_push(carry):
    pushed = carry.replace(QUICK | {"plant.pushes": [{"force": ["20 * sin(3 * t)", 0, 0], "torque": [0, 0, 1]}]})
    result = coop.simulate(affected(carry.replace(QUICK), own(Gust)))
    assert_allclose(result.q, coop.simulate(pushed).q, atol=1e-8)
    assert not result.summary.notes


def test_a_run_with_an_effect_can_be_profiled(carry):
    scenario = affected(carry.replace(QUICK | {"duration": 0.01}), own(Gust))
    profiled = cProfile.Profile().runcall(coop.simulate, scenario)
    assert np.array_equal(profiled.q, coop.simulate(scenario).q)


def test_a_fault_behind_an_elastic_joint_drives_the_motor(slides):
    elastic = slides.replace(QUICK | {"robots[0].actuators": {"stiffness": 5e3, "damping": 20.0, "inertia": 0.5}})

    class Halved(coop.laws.Backstepping):
        def torque(self, s):
            return super().torque(s) * [0.5 if s.t > 0.1 else 1.0, 1.0]

    fault = {"type": "motor_fault", "on": "joint_1", "effectiveness": 0.5, "start": 0.1}
    assert_allclose(coop.simulate(affected(elastic, fault)).q, coop.simulate(elastic, controller=Halved).q, atol=1e-7)


@pytest.mark.usefixtures("motion_only")
@pytest.mark.parametrize(
    ("bias", "expected"),
    [
        ({"measurement": "position", "bias": [0.01, "0.02 * min(t, 0.5)", 0]}, [0.01, 0.01, 0, 0, 0, 0]),
        ({"measurement": "orientation", "bias": [0, 0, 0.01]}, [0, 0, 0, 0, 0, 0.01]),
        ({"measurement": "velocity", "bias": [0.101, 0, 0]}, [0.02, 0, 0, 0, 0, 0]),
    ],
)
def test_a_biased_sensor_moves_the_object_by_its_bias(carry, bias, expected):
    scenario = affected(carry.replace(QUICK | HOLD | {"duration": 2.5}), {"type": "sensor_bias", **bias})
    assert_allclose(coop.simulate(scenario).error[-1], expected, atol=2e-4)


def test_the_law_is_told_the_bias_of_one_joint_or_one_grasp(carry):
    effects = [
        {"type": "sensor_bias", "measurement": "q", "on": "left/joint_2", "bias": 0.001},
        {"type": "sensor_bias", "measurement": "force", "on": "right", "bias": [0, 0, 5]},
    ]
    plain = coop.Plant(carry, 100).reset()
    biased = coop.Plant(affected(carry, *effects), 100).reset()
    assert_allclose(biased.q - plain.q, 0.001 * np.eye(12)[10], atol=1e-12)
    assert_allclose(biased.wrench - plain.wrench, [[0, 0, 5, 0, 0, 0], [0] * 6], atol=1e-9)


@pytest.mark.usefixtures("motion_only")
def test_a_partner_and_the_laws_spring_share_the_distance(carry):
    law = {"type": "impedance", "stiffness": 2000.0, "damping": 2000.0}
    partner = {"type": "partner", "stiffness": 500.0, "position": [0, "0.05 * (1 - cos(pi * min(t, 2) / 2))", 0]}
    result = coop.simulate(affected(carry.replace(QUICK | HOLD | {"controller": law}), partner, duration=12.0))
    shift = 0.1 * 500 / 2500
    assert -result.error[-1, 1] == pytest.approx(shift, rel=1e-3)
    assert result.signal_partner_force[-1] == pytest.approx([0, 2000 * shift, 0], abs=0.1)
    along_the_path = np.trapezoid(result.signal_partner_force, result.object_position, axis=0).sum()
    assert result.signal_partner_work[-1] == pytest.approx(along_the_path, rel=1e-4)


@pytest.mark.no_cover
def test_traced_effects_in_lanes_give_the_bits_of_the_general_kernel_and_what_python_gives(carry):
    effects = [own(Gust), own(Lag, time_constant=0.005), own(SlowEncoder, time_constant=0.002), {"type": "partner"}]
    effects.append({"type": "motor_fault", "on": "joint_2", "start": 0.05, "effectiveness": 0.9})
    base = affected(carry.replace({"controller.rate": 500}), *effects)
    scenarios = [base.replace({"plant.effects[0].force": 5.0 * k, "duration": 0.1 + 0.02 * k}) for k in range(6)]
    with traced.eagerly() as widths:
        together = traced.in_lanes(scenarios, 4)
    assert widths == {4}
    np.testing.assert_equal(together, list(map(traced.in_general, scenarios)))
    in_python = traced.in_general(scenarios[-1].replace({"simulation.trace": False}))
    for name in ("q", "tau", "signal_lag_given", "signal_partner_work"):
        assert_allclose(together[-1][name], in_python[name], rtol=1e-8, atol=1e-8)


def test_an_effect_that_remembers_in_its_attributes_gets_no_verdict(carry):
    summary = coop.simulate(affected(carry, own(Latching), duration=0.2)).summary
    assert summary.verdict == "undecided"
    assert "Latching has memory in its attributes" in summary.reason
    assert any("Latching runs as Python" in note for note in summary.notes)


FILE = """import numpy as np
import coop

class Faulty(coop.Effect):
    def {signature}:
        if p.t > 0.02:
            {fault}
        return {usual}
"""
WRENCH = {"signature": "wrench(self, p)", "usual": "np.zeros(6)"}
SENSE = {"signature": "sense(self, p, measured)", "usual": "None"}


@pytest.mark.parametrize(
    ("method", "fault", "expected"),
    [
        (WRENCH, "raise ValueError('mine')", "ValueError: mine"),
        (WRENCH, "return np.zeros(3)", "shape (3,), but must have shape (6,)"),
        (WRENCH, "return None", "None"),
        (WRENCH, "return np.sqrt(-1 - p.twist**2)", "NaN or infinity"),
        ({"signature": "forces(self, p)", "usual": "0 * p.q"}, "return 1.0", "must have shape (12,)"),
        ({"signature": "actuate(self, p, torque)", "usual": "torque"}, "return torque / (0 * p.q)", "NaN or infinity"),
        (SENSE, "return measured.q + 1", "must change `measured` itself"),
        (SENSE, "measured.postion = p.position; return", "did you mean 'position'"),
    ],
)
@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_a_failure_gets_its_time_and_its_line(carry, tmp_path, method, fault, expected):
    (tmp_path / "effect.py").write_text(FILE.format(fault=fault, **method))
    with pytest.raises(coop.ControllerError) as caught:
        coop.simulate(affected(carry.replace(QUICK), {"type": f"{tmp_path}/effect.py:Faulty"}))
    for part in ("the effect Faulty failed at t = 0.02", "effect.py, line 7", fault, expected):
        assert part in str(caught.value)
    assert caught.value.result.t[-1] == pytest.approx(0.02, abs=1e-6)


def test_an_effect_that_draws_at_every_call_is_refused(carry, tmp_path):
    (tmp_path / "effect.py").write_text(FILE.format(fault="pass", **WRENCH | {"usual": "np.random.normal(size=6)"}))
    with pytest.raises(coop.ControllerError, match=r"draw its random numbers in setup"):
        coop.simulate(affected(carry, {"type": f"{tmp_path}/effect.py:Faulty"}))


@pytest.mark.parametrize(
    ("effect", "message"),
    [
        ({"type": "motor_falt"}, r"plant.effects\[0\].type.*did you mean 'motor_fault'"),
        ({"type": "motor_fault", "on": "joint_9"}, r"plant.effects\[0\]: there is no joint 'joint_9'"),
        ({"type": "motor_fault", "on": "joint_1", "efectiveness": 0}, r"plant.effects\[0\].efectiveness.*unknown key"),
        ({"type": "motor_fault", "on": "joint_1", "start": 2, "end": 1}, "which is never"),
        ({"type": "sensor_bias", "measurement": "position", "bias": 1}, "needs 3 numbers"),
        ({"type": "sensor_bias", "bias": "1 / (t - 0.2)"}, "formula"),
        ({"type": "partner", "position": ["sin(", 0, 0]}, r"plant.effects\[0\].position"),
    ],
)
def test_bad_input_is_named(carry, effect, message):
    with pytest.raises(coop.InputError, match=message):
        coop.simulate(affected(carry.replace(QUICK), effect))


def test_a_saved_run_keeps_its_effects_file_and_verify_refuses_by_name(cli, tmp_path):
    (tmp_path / "effect.py").write_text(FILE.format(fault="return np.ones(6)", **WRENCH))
    keys = ["--set", f"plant.effects=[{{type='{tmp_path}/effect.py:Faulty'}}]", "--set", "duration=0.1"]
    cli("run", CASES / "side_by_side.toml", *keys, "--set", "simulation.judge=false", "--no-report", "--out", "out")
    assert "plant.effects" in cli("verify", CASES / "side_by_side.toml", *keys, code=2).stderr
    (tmp_path / "effect.py").unlink()
    stored = coop.load_result(tmp_path / "out")
    assert np.array_equal(coop.simulate(stored.scenario).q, stored.q)
