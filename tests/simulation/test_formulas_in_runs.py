"""References and pushes as formulas, against closed forms and other engines."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.spatial.transform import Rotation

import coop
from tests.support import CASES, closed_form, torque_residual

EIGHT = {"type": "formula", "position": ["0.3*sin(t)", "0.15*sin(2*t)", 0], "rpy": [0, 0, "0.1*sin(t)"]}


def pair(**changes):
    plain = {"duration": 2.0, "reference": {}, "simulation.judge": False}
    return coop.load_scenario(CASES / "side_by_side.toml").replace(plain | changes)


def test_a_figure_eight_is_tracked_exactly_and_its_result_runs_again(tmp_path):
    result = coop.simulate(pair(reference=EIGHT, **{"simulation.judge": True}))
    t, moved = result.t, result.object_position - result.object_position[0]
    assert_allclose(moved, np.c_[0.3 * np.sin(t), 0.15 * np.sin(2 * t), 0 * t], atol=1e-7)
    assert_allclose(Rotation.from_quat(result.object_quaternion).as_rotvec()[:, 2], 0.1 * np.sin(t), atol=1e-7)
    assert (result.summary.verdict, result.summary.lyapunov_rises) == ("stable", [])
    assert np.abs(torque_residual(result)).max() < 1e-6
    result.save(tmp_path)
    assert np.array_equal(coop.simulate(coop.load_result(tmp_path).scenario).q, result.q)


@pytest.mark.usefixtures("motion_only")
def test_joint_formulas_equal_the_same_polynomials():
    written = coop.load_scenario(CASES / "side_by_side.toml", {"duration": 1.0, "simulation.judge": False})
    given = written.reference.polynomials
    formulas = {name: "+".join(f"{c}*t^{k}" for k, c in enumerate(given[name])) for name in given}
    again = written.replace({"reference": {"type": "joints", "formulas": formulas}})
    assert_allclose(coop.simulate(again).q, coop.simulate(written).q, atol=1e-9)


@pytest.mark.usefixtures("motion_only")
@pytest.mark.parametrize("when", [0.5, 0.7123])
def test_a_step_in_the_reference_gives_the_step_response(when):
    result = coop.simulate(pair(reference={"type": "formula", "position": [f"0.1*step(t - {when})", 0, 0]}))
    after = result.t >= when
    assert np.abs(result.error[~after]).max() < 1e-9
    assert_allclose(result.error[after, 0], closed_form(result.t[after] - when, 10, 10, 0.1), atol=1e-8)


@pytest.mark.usefixtures("motion_only")
@pytest.mark.parametrize("rate", [None, 1000.0])
def test_a_square_wave_equals_its_blocks(rate):
    blocks = [{"force": [500.0 * (-1) ** k, 0, 0], "start": k / 2, "end": (k + 1) / 2} for k in range(4)]
    wave = [{"force": ["500*sign(sin(2*pi*t))", 0, 0]}]
    one, other = (coop.simulate(pair(**{"plant.pushes": p, "controller.rate": rate})) for p in (wave, blocks))
    assert one.summary.status == "completed"
    assert one.summary.max_error > 1e-3
    assert_allclose(one.error, other.error, atol=1e-8)


@pytest.mark.usefixtures("motion_only")
def test_a_pulse_far_shorter_than_a_step_is_not_missed():
    pulse = [{"force": ["1e6*exp(-((t - 0.5037)/1e-5)^2)", 0, 0]}]
    block = [{"force": [1e6 * np.sqrt(np.pi) / 2, 0, 0], "start": 0.5037 - 1e-5, "end": 0.5037 + 1e-5}]
    one, other = (coop.simulate(pair(**{"plant.pushes": pushes})) for pushes in (pulse, block))
    assert one.summary.max_error == pytest.approx(other.summary.max_error, rel=1e-3)


@pytest.mark.usefixtures("motion_only")
def test_a_push_on_a_joint_is_the_torque_that_pinocchio_misses():
    pushes = [{"on": "left/joint_2", "torque": "30*sqrt(t - 1)", "start": 1.0}, {"on": "base_x", "force": 5}]
    result = coop.simulate(pair(**{"plant.pushes": pushes}))
    expected = np.zeros_like(result.tau)
    expected[:, [0, 6]], expected[:, 10] = 5.0, 30 * np.sqrt(np.maximum(result.t - 1, 0))
    assert_allclose(-torque_residual(result, 1), expected, atol=1e-4)


def test_other_engines_confirm_formulas_and_a_start():
    from coop.verification.verify import verify

    pushes = [{"force": [0, "40*sin(6*t)", 0]}, {"on": "left", "torque": [0, "5*t", 0]}]
    pushes.append({"on": "right/joint_2", "torque": "20*cos(5*t)"})
    found = verify(pair(duration=0.5, reference=EIGHT, start={"offset": [0.01, 0, 0.01]}, **{"plant.pushes": pushes}))
    assert found.passed


@pytest.mark.usefixtures("motion_only")
def test_the_lyapunov_function_rises_only_while_a_push_acts():
    pushes = [{"force": ["200*step(t - 1)*step(1.2 - t)", 0, 0]}]
    result = coop.simulate(pair(start={"offset": [0.01, 0, 0]}, **{"plant.pushes": pushes}))
    ((start, end, size),) = result.summary.lyapunov_rises
    assert (start, end) == pytest.approx((1.0, 1.2))
    assert size == pytest.approx(result.lyapunov[120] - result.lyapunov[100])
    assert coop.simulate(pair(controller={"type": "super_twisting"})).summary.lyapunov_rises is None


def test_a_sweep_varies_formulas_and_a_driven_error_is_stable():
    scenario = pair(reference=EIGHT, **{"plant.pushes": [{}], "simulation.judge": True})
    table = coop.sweep(scenario, {"plant.pushes[0].force[1]": '"300*sin(6*t)","600*sin(6*t)"'}, jobs=1)
    assert table["verdict"].tolist() == ["stable"] * 2
    assert table["max_error"][1] == pytest.approx(2 * table["max_error"][0], rel=0.1)


@pytest.mark.parametrize(("law", "verdict"), [({"type": "adaptive"}, "stable"), ({"delay": 0.07}, "unstable")])
def test_a_driven_swing_is_no_limit_cycle(law, verdict):
    changes = {"duration": 4.0, "reference": EIGHT, "plant.pushes": [{"force": [0, "20*sin(6*t)", 0]}]}
    assert (
        coop.simulate(coop.load_scenario("unknown_payload", changes | {"controller": law})).summary.verdict == verdict
    )


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"reference": {"type": "formula", "position": ["sqrt(t)", 0, 0]}}, "rate is not finite at t = 0 s"),
        ({"reference": {"type": "formula", "rpy": ["__import__('os')", 0, 0]}}, "reference.rpy"),
        ({"reference": {"type": "formula", "position": ["t", 0]}}, "needs 3"),
        ({"reference": {"type": "joints", "formulas": {"joint_9": "t"}}}, "formulas.joint_9: no such joint"),
        ({"plant.pushes": [{"force": ["1/(t - 1.2345)", 0, 0], "start": 1}]}, r"pushes\[0\].*t = 1.2345 s"),
        ({"plant.pushes": [{"force": "t"}]}, "needs 3"),
        ({"plant.pushes": [{"on": "elbow", "torque": 1}]}, "needs a joint"),
        ({"plant.pushes": [{"on": "joint_2", "torque": 1, "force": 2}]}, "just one"),
    ],
)
def test_bad_input_is_named(changes, message):
    with pytest.raises(coop.InputError, match=message):
        coop.simulate(pair(**changes))
