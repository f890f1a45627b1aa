"""What a law is handed: its state, its parameters and its model."""

import numpy as np
import pytest
import scipy.linalg
from numpy.testing import assert_allclose, assert_array_equal

import coop
from tests.support import ROOT

FAULTS = ROOT / "tests" / "faults" / "laws"
QUICK = {"duration": 0.3, "reference.type": "hold", "simulation.judge": False}
TURN = np.array([[0.0, 2.0], [-2.0, -1.0]])
START = np.array([[1.0, 2.0, 3.0], [4.0, 5.0, 6.0]])

LAW = """import numpy as np
import coop

class Law(coop.{base}):
    def setup(self, s):
        return np.zeros(2)

    def torque(self, s):
        s.state_rate[:] = 1.0
        alias = s.state
        if s.t > 0.01:
            {write}
        return 0 * s.q
"""


def hold(s):
    if isinstance(s, coop.Observation):
        return s.computed_torque(s.acceleration_for(-100 * s.error - 20 * s.error_rate))
    error, error_rate = s.tool_errors()
    return s.tool_torque(100 * error + 20 * error_rate)


def test_a_projection_written_into_the_state_is_an_error():
    scenario = coop.load_scenario(FAULTS / "eight.toml", {"controller.type": "slips.py:Projected"})
    with pytest.raises(coop.ControllerError, match=r"(?s)slips.py, line 20.*project its rate"):
        coop.simulate(scenario)


@pytest.mark.parametrize(
    ("write", "base"),
    [
        ("s.state[0] = 0.0", "Controller"),
        ("alias[1:] *= 0.5", "Controller"),
        ("np.clip(s.state, -1, 1, out=s.state)", "Controller"),
        ("s.state = np.zeros(2)", "Controller"),
        ("s.state.fill(0.0)", "Agent"),
        ("s.state[:] = 0.0", "Controller"),
        ("alias[0] = 0.0", "Agent"),
    ],
)
def test_every_write_into_the_state_names_its_line(carry, tmp_path, write, base):
    (tmp_path / "law.py").write_text(LAW.format(write=write, base=base))
    with pytest.raises(coop.ControllerError) as caught:
        coop.simulate(carry.replace(QUICK | {"controller.type": f"{tmp_path}/law.py:Law"}))
    for part in ("law.py, line 12", write, "s.state_rate"):
        assert part in str(caught.value)


def test_an_operator_in_place_is_refused_too(carry, tmp_path):
    (tmp_path / "law.py").write_text(LAW.format(write="alias *= 0.5", base="Controller"))
    with pytest.raises(coop.ControllerError, match="project its rate"):
        coop.simulate(carry.replace(QUICK | {"controller.type": f"{tmp_path}/law.py:Law"}))


@pytest.mark.usefixtures("motion_only")
@pytest.mark.parametrize("rate", [None, 1000])
def test_the_advised_projection_stops_at_its_bound(carry, rate):
    class Projecting(coop.Controller):
        signals = ("estimate",)

        def setup(self, s):
            return np.zeros(1)

        def torque(self, s):
            s.state_rate[:] = 1.0
            s.state_rate[(s.state >= 0.2) & (s.state_rate > 0)] = 0
            self.estimate = s.state.copy()
            self.estimate *= 2
            return hold(s)

    result = coop.simulate(carry.replace(QUICK | {"controller.rate": rate}), controller=Projecting)
    assert_allclose(result.signal_estimate[:, 0] / 2, np.minimum(result.t, 0.2), atol=1.1e-3 if rate else 1e-6)


def set_whole(s):
    s.state_rate[:] = TURN @ s.state


def set_rows(s):
    for i in range(2):
        s.state_rate[i, :] = TURN[i] @ s.state


def set_flat(s):
    s.state_rate[:] = (TURN @ s.state.reshape(-1, 3)).ravel()


def assign_flat(s):
    s.state_rate = (TURN @ s.state).ravel()


@pytest.mark.usefixtures("motion_only")
@pytest.mark.parametrize(
    ("base", "update"),
    [
        (coop.Controller, set_whole),
        (coop.Controller, set_rows),
        (coop.Controller, assign_flat),
        (coop.Controller, set_flat),
        (coop.Agent, set_whole),
        (coop.Agent, set_flat),
    ],
)
def test_a_matrix_state_keeps_its_shape(carry, base, update):
    def torque(self, s):
        update(s)
        self.W = s.state
        return hold(s)

    members = {"signals": ("W",), "setup": lambda self, s: START, "torque": torque}
    result = coop.simulate(carry.replace(QUICK), controller=type("Matrix", (base,), members))
    W = result.signal_W if base is coop.Controller else result.signal_W_left
    assert_allclose(W, [scipy.linalg.expm(TURN * t) @ START for t in result.t], atol=1e-7)


@pytest.mark.usefixtures("motion_only")
def test_a_law_that_flattens_its_matrix_still_learns():
    changes = {"duration": 0.1, "controller.grid": 2, "simulation.judge": False}
    assert coop.simulate(coop.load_scenario(FAULTS / "network.toml", changes)).signal_weight_norm[-1].min() > 0


class Stiff(coop.Controller):
    stiffness = 100.0

    def torque(self, s):
        return hold(s)


def test_a_misspelt_parameter_of_a_given_law_is_an_error(carry, tmp_path):
    scenario = carry.replace(QUICK | {"controller.kp": 3.0, "controller.stiffness": 5.0})
    result = coop.simulate(scenario, controller=Stiff)
    assert result.scenario.controller.model_extra == {"stiffness": 5.0}
    assert any("does not take the scenario's" in note and "kp" in note for note in result.summary.notes)
    for own_law in ("backstepping", f"{tmp_path}/gone.py:Law"):
        with pytest.raises(coop.InputError, match=r"stifness.*did you mean 'stiffness'"):
            coop.simulate(scenario.replace({"controller.type": own_law, "controller.stifness": 5.0}), controller=Stiff)


@pytest.mark.usefixtures("motion_only")
def test_the_parameters_of_a_replaced_law_in_a_file_are_passed_over():
    scenario = coop.load_scenario(FAULTS / "network.toml", {"duration": 0.02, "simulation.judge": False})
    assert "grid" not in coop.simulate(scenario, controller=Stiff).scenario.controller.model_extra
    assert coop.Plant(scenario.replace({"controller.anything": 1}), rate=100).reset().t == 0


def test_an_edit_in_place_changes_no_later_read(carry):
    s = coop.Plant(carry, rate=100).reset()
    coupling = coop.Team(carry).coupling()
    matrices = [name for name in vars(coop.Coupling) if not name.startswith("_")]
    matrices = [name for name in matrices if isinstance(getattr(coupling, name), np.ndarray)]
    assert "reduced_mass_matrix" in matrices
    limits = ["lower", "upper", "speed_limit", "torque_limit", "torque_range"]
    for owner, names in ((s.model, matrices), (coupling, matrices), (s.team, limits)):
        before = {name: getattr(owner, name).copy() for name in names}
        for name in names:
            getattr(owner, name)[...] = 0 if name == "held" else 7
        for name in names:
            assert_array_equal(getattr(owner, name), before[name], name)
