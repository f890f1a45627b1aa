"""A user's law, a user's loop, and the imperfect plant."""

import json
import signal

import numpy as np
import pytest
from numpy.testing import assert_allclose

import coop
from coop.model.model import build
from coop.simulation.simulator import Simulator
from tests.support import CASES, torque_residual

LAW = """import numpy as np
import coop

class Law(coop.Controller):
    compiled = True

    def torque(self, s):
        tau = s.computed_torque(s.acceleration_for(-101 * s.error - 20 * s.error_rate))
        if s.t > 0.25:
            {fault}
        return tau
"""


@pytest.mark.parametrize(
    ("fault", "expected"),
    [
        ("raise RuntimeError('mine')", "RuntimeError: mine"),
        ("return tau[:3]", "shape (3,)"),
        ("return None", "None"),
        ("tau = tau * np.sqrt(-s.q ** 2 - 1)", "NaN or infinity for right/base_x"),
        ("tau = s.computed_torque(tau)", "expected 6 numbers"),
        ("tau[99] = 0.0", "IndexError"),
    ],
)
@pytest.mark.filterwarnings("ignore:invalid value")
def test_a_failing_law_gets_its_time_and_its_line(carry, tmp_path, fault, expected):
    (tmp_path / "law.py").write_text(LAW.format(fault=fault))
    with pytest.raises(coop.ControllerError) as caught:
        coop.simulate(carry.replace({"controller.type": f"{tmp_path}/law.py:Law"}))
    for part in ("t = 0.25", "law.py, line 10", fault, expected):
        assert part in str(caught.value)


@pytest.mark.parametrize(("fault", "expected"), [("tau = (", "line 10"), ("print(self.unknown)", "line 10")])
def test_a_law_that_cannot_be_loaded_exits_2(cli, tmp_path, fault, expected):
    (tmp_path / "law.py").write_text(LAW.format(fault=fault))
    done = cli("run", CASES / "side_by_side.toml", "--set", f"controller.type={tmp_path}/law.py:Law", code=2)
    assert expected in done.stderr


class Matrices(coop.Controller):
    """Joint-space PD with feedforward, from the model's matrices, with a state and two signals."""

    signals = ("clock", "felt")
    gain: float = 50.0

    def setup(self, s):
        return np.zeros(1)

    def torque(self, s):
        self.clock, self.felt = s.state[0], s.wrench
        s.state_rate[0] = np.cos(s.t)
        F = s.share(s.model.object_mass_matrix @ s.reference.acceleration + s.model.object_bias)
        a = s.reference.a + self.gain * (s.reference.q - s.q) + 14 * (s.reference.v - s.v)
        return s.model.mass_matrix @ a + s.model.bias + s.model.jacobian.T @ F.ravel()


@pytest.mark.usefixtures("motion_only")
def test_a_traced_law_equals_its_python_form(carry):
    plain, traced = (
        coop.simulate(carry.replace({"simulation.trace": on}), controller=Matrices) for on in (False, True)
    )
    assert plain.summary.max_error < 1e-8
    assert_allclose(plain.signal_clock, np.sin(plain.t), atol=1e-8)
    for name in ("tau", "signal_clock", "signal_felt"):
        assert_allclose(traced[name], plain[name], atol=1e-5)


@pytest.mark.usefixtures("motion_only")
def test_wrench_sensor_is_first_order_from_static_equilibrium(carry):
    changes = {"reference.type": "hold", "controller.squeeze": 10, "plant.sensor_time_constant": 0.05, "duration": 0.3}
    result = coop.simulate(carry.replace(changes), controller=Matrices)
    assert_allclose(result.signal_felt[:, 0, 1], 10 * (1 - np.exp(-result.t / 0.05)), atol=1e-4)
    assert_allclose(result.signal_felt[:, :, 2], 98.1, atol=1e-4)


def test_the_models_matrices_are_the_coupling_layers(carry):
    beliefs = {
        "object_mass": 7,
        "object_com": [0.1, 0.2, 0],
        "link_mass_scale": 1.2,
        "grasp_offsets": {"left": [0, 0.1, 0]},
    }
    plant = coop.Plant(carry.replace({"controller.model": beliefs}), rate=20)
    s = plant.step(np.arange(12.0))
    coupling = s.team.coupling(coop.State(s.q, s.v, s.position, s.rotation, s.twist))
    for name in [name for name, member in vars(type(s.model)).items() if isinstance(member, property)] + [
        "reduced_gravity"
    ]:
        assert_allclose(getattr(s.model, name), getattr(coupling, name), atol=1e-9, err_msg=name)
    assert s.model.mass_matrix[0, 0] == pytest.approx(300 + 1.2 * 155)
    assert s.model.grasp_matrix[8, 3] == pytest.approx(0.7, abs=0.01)


def test_stepping_by_hand_equals_the_sampled_run(carry):
    changes = {"controller.rate": 230, "controller.delay": 0.006, "plant.noise.q": 1e-4, "plant.noise.position": 1e-4}
    scenario = carry.replace({**changes, "duration": 2.5, "plant.pushes": [{"force": [9, 0, 0], "start": 0.333}]})
    plant = coop.Plant(scenario)
    s = plant.reset()
    while not plant.done:
        s = plant.step(s.computed_torque(s.acceleration_for(-101 * s.error - 20 * s.error_rate)))
    assert_allclose(plant.result().q, coop.simulate(scenario).q, atol=1e-7)
    with pytest.raises(coop.InputError, match="reset"):
        plant.step(np.zeros(12))
    assert plant.reset().t == 0
    with pytest.raises(coop.InputError, match="12 finite"):
        plant.step([1.0])


@pytest.mark.usefixtures("motion_only")
def test_the_same_seed_gives_the_same_arrays(carry):
    noisy = carry.replace({"plant.noise": {"q": 1e-4, "velocity": 1e-3}, "duration": 1})
    first, again, other = (coop.simulate(noisy.replace({"plant.seed": seed})) for seed in (3, 3, 4))
    assert all(np.array_equal(first[name], again[name]) for name in first.arrays)
    assert np.abs(first.tau - other.tau).max() > 0.1


@pytest.mark.usefixtures("motion_only")
def test_noise_has_the_size_asked_for(carry):
    plant = coop.Plant(carry.replace({"reference.type": "hold", "plant.noise": {"orientation": 0.01, "force": 2}}))
    hold = coop.simulate(carry.replace({"reference.type": "hold", "duration": 0.01})).tau[0]
    seen = np.array([np.r_[s.error[3:], s.wrench[0, :3]] for s in (plant.step(hold) for _ in range(600))])
    assert_allclose(seen.std(axis=0), [0.01] * 3 + [2] * 3, rtol=0.12)


@pytest.mark.usefixtures("motion_only")
def test_torque_is_held_and_delayed(carry):
    class Ramp(coop.Controller):
        def torque(self, s):
            return s.model.gravity + np.eye(12)[0] * s.t

    short = carry.replace({"duration": 0.1, "simulation.output_step": 0.001, "controller.delay": 0.0125})
    delayed, held = (coop.simulate(short.replace({"controller.rate": rate}), controller=Ramp) for rate in (None, 70))
    late = np.maximum(delayed.t - 0.0125, 0)
    assert_allclose(delayed.tau[:, 0], late, atol=1e-12)
    assert_allclose(held.tau[:, 0], np.floor(late * 70) / 70, atol=1e-12)


@pytest.mark.usefixtures("motion_only")
def test_friction_takes_its_torque(carry):
    result = coop.simulate(
        carry.replace({"plant.viscous_friction": [1, 8, 3], "plant.coulomb_friction": 2, "plant.slip_speed": 1e-5})
    )
    v = result.v[::25]
    expected = v * np.tile([0, 0, 0, 1, 8, 3], 2) + np.tanh(v / 1e-5) * np.tile([0, 0, 0, 2, 2, 2], 2)
    assert_allclose(torque_residual(result), expected, atol=1e-6)
    assert "Rosenbrock" in result.summary.method
    gentle = carry.replace({"plant.viscous_friction": [1, 8, 3], "plant.coulomb_friction": 2, "plant.slip_speed": 1e-3})
    assert_allclose(result.error, coop.simulate(gentle).error, atol=0.1 * result.summary.max_error)


def test_saturation_clips_and_says_so(carry):
    result = coop.simulate(carry.replace({"robots[*].torque_limits": [99, 330, 500], "plant.saturation": True}))
    assert result.summary.peak_arm_torque >= np.abs(result.tau[:, 4]).max() == 330
    assert any("right/joint_2 saturates" in warning for warning in result.summary.warnings)


@pytest.mark.usefixtures("motion_only")
def test_push_gives_its_impulse(carry):
    class Floating(coop.Controller):
        def torque(self, s):
            return (
                s.inverse_dynamics(np.zeros(12), s.share(s.object_wrench(np.zeros(6)))) - s.model.bias + s.model.gravity
            )

    pushes = [{"force": [0, 30, 0], "start": 0.1234, "end": 0.4234}, {"on": "left", "force": [0, 10, 0], "end": 0.2}]
    result = coop.simulate(
        carry.replace({"plant.pushes": pushes, "reference.type": "hold", "duration": 0.5}), controller=Floating
    )
    robots = coop.Team(carry).coupling(result.state(-1)).mass_matrix @ result.v[-1]
    assert robots[1] + robots[7] + 20 * result.object_twist[-1, 1] == pytest.approx(30 * 0.3 + 10 * 0.2)


@pytest.mark.no_cover
def test_new_writes_a_project_that_every_command_takes(cli, tmp_path):
    cli("new", "mine")
    assert "exists already" in cli("new", "mine", code=2).stderr
    assert json.loads(cli("run", "mine/scenario.toml", "--json", "--no-report").stdout)["final_error"] < 1e-5
    assert json.loads(cli("stability", "mine/scenario.toml", "--json", "--no-report").stdout)["stable"]
    swept = json.loads(
        cli("sweep", "mine/scenario.toml", "--vary", "controller.ki=50,200,4000", "--json", "--no-report").stdout
    )
    assert (swept["stable"], swept["unstable"]) == (2, 1)
    rows = json.loads(cli("compare", "mine/scenario.toml", "--json", "--out", "out").stdout)["controllers"]
    assert [row["controller"] for row in rows] == ["mine", "backstepping", "adaptive"]
    assert (tmp_path / "out/position_error.pdf").exists()


def test_a_discontinuous_law_is_told_to_take_a_rate(carry):
    class Sliding(coop.Controller):
        def torque(self, s):
            return s.computed_torque(s.acceleration_for(-5 * s.error_rate - np.sign(s.error_rate + 5 * s.error)))

    scenario = carry.replace({"reference.offset": [0.001, 0, 0], "duration": 2.0})
    with pytest.raises(coop.ControllerError, match=r"discontinuous.*controller\.rate"):
        coop.simulate(scenario, controller=Sliding)
    assert coop.simulate(scenario.replace({"controller.rate": 2000}), controller=Sliding).summary.final_error < 1e-3


def test_a_result_never_destroys_a_typed_scenario(cli, tmp_path):
    cli("new", "mine")
    typed = (tmp_path / "mine/scenario.toml").read_text()
    assert "scenario.coop.toml" in cli("run", "paper_single", "--out", "mine", "--no-report").stderr
    assert (tmp_path / "mine/scenario.toml").read_text() == typed


@pytest.mark.no_cover
def test_the_decay_after_a_push_is_that_of_the_slowest_pole():
    found = coop.stability("sideways_push")
    slowest = found.poles.real[np.equal(found.kinds, "object")].max()
    assert coop.simulate("sideways_push").summary.growth_rate == pytest.approx(slowest, rel=0.2)


def test_an_interrupt_during_compiled_code_is_never_lost(carry):
    """Most of this law's run is spent outside Python, so most of the timer's signals come there."""
    torque = coop.simulate(carry.replace({"duration": 0.01})).tau[0]
    law = type("Constant", (coop.Controller,), {"torque": lambda self, s: torque})
    scenario = carry.replace({"reference.type": "hold", "duration": 200, "controller.rate": 1000})
    simulator = Simulator(build(scenario.replace({"simulation.max_error": 1e9, "simulation.max_angle": 9}), law))
    simulator.advance(0.01)
    before = signal.signal(signal.SIGVTALRM, signal.default_int_handler)
    try:
        for _ in range(12):
            simulator.reset()
            with pytest.raises(KeyboardInterrupt):
                signal.setitimer(signal.ITIMER_VIRTUAL, 0.004)
                simulator.advance()
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.signal(signal.SIGVTALRM, before)
