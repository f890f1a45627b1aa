"""The textbook robots under inputs that are given in advance."""

import numpy as np
import pytest
from scipy.integrate import solve_ivp

import coop
from coop.verification.verify import verify


def alone(model, controller=None, duration=1.0, **keys):
    robots = [{"name": "arm", "model": model, "base": {"type": "fixed"}, **keys}]
    return coop.load_scenario(
        {"duration": duration, "robots": robots, "controller": {"type": "open_loop", **(controller or {})}}
    )


@pytest.mark.usefixtures("motion_only")
@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("two_link_free", [[-2.3538130, -0.3230923], [-1.5097946, 0.0175444]]),
        ("two_link_force", [[-1.8731868, 0.2270996], [-1.5565163, -0.2653632]]),
    ],
)
def test_two_link_arm_matches_its_table(name, expected):
    result = coop.simulate(name)
    assert result.summary.status == "completed"
    assert np.abs(result.q[[100, 500]] - expected).max() < 1e-6


@pytest.mark.usefixtures("motion_only")
@pytest.mark.parametrize(
    ("payload", "q", "v", "u", "expected"),
    [
        (10.0, [0.3, -0.7, 1.1], [1, -0.5, 2], [1, -2, 3], [-6.634892363, -12.121269337, 25.742577337]),
        (0.0, [0, -1.5, 0], [0, 0, 0], [0, 0, 0], [-0.019710645, -4.825055566, -4.099800873]),
        (15.0, [1, 1.2, -2], [-2.5, 1.2, 4], [-5, 4, 2], [19.050353124, 12.447717362, -9.291765480]),
    ],
)
def test_manutec_accelerations_are_those_of_dlr(payload, q, v, u, expected):
    scenario = alone("manutec_r3", {"inputs": u}, 0.01, q=q, inertias={"tool": {"mass": payload}})
    moving = {"type": "joints", "polynomials": {f"joint_{j + 1}": [0, speed] for j, speed in enumerate(v)}}
    result = coop.simulate(scenario.replace({"reference": moving}))
    assert np.abs(result.a[0] - expected).max() < 1e-8
    assert np.allclose(result.input, u)


@pytest.mark.usefixtures("motion_only")
def test_manutec_experiment_and_its_team():
    assert np.abs(coop.simulate("manutec_voltage").q[-1] - [-1.99733, 0.66175, 1.45418]).max() < 1e-5
    assert verify(coop.load_scenario("manutec_carry", {"duration": 1.5})).passed
    assert verify(coop.load_scenario("two_link_force", {"duration": 1.0})).passed


@pytest.mark.parametrize("interpolation", ["hold", "linear"])
def test_a_table_drives_two_slides_as_newton_says(tmp_path, interpolation):
    times, forces = np.array([0, 0.2, 0.335, 0.7]), np.array([1.0, -3.0, 4.0, 0.5])
    rows = "".join(f"{t + 10};9,81;{force}\n".replace(".", ",") for t, force in zip(times, forces))
    (tmp_path / "u.csv").write_text("my inputs\nTime (s);joint_2 (N);U1\n" + rows)
    result = coop.simulate(alone("pp", {"file": tmp_path / "u.csv", "interpolation": interpolation}))

    def force(t):
        return (
            np.interp(t, times, forces) if interpolation == "linear" else forces[np.searchsorted(times, t, "right") - 1]
        )

    exact = solve_ivp(lambda t, x: [x[1], force(t) / 2], (0, 1), [0, 0], t_eval=result.t, rtol=1e-12, atol=1e-13)
    assert np.abs(result.q - np.column_stack([exact.y[0], 0 * result.t])).max() < 1e-7
    assert result.tau[20, 0] == pytest.approx(-3)


def test_a_file_that_extends_a_robot(tmp_path):
    (tmp_path / "a.toml").write_text('extends = "pp"\nlinks.link_2.mass = 3\njoints.joint_1.viscous_friction = 2')
    (tmp_path / "b.toml").write_text('extends = "a.toml"\njoints.joint_1.motor_constant = 6')
    result = coop.simulate(alone(tmp_path / "b.toml", {"inputs": [1, 0]}))
    assert result.v[-1, 0] == pytest.approx(3 * (1 - np.exp(-0.5)))
    for text, message in (
        ('extends = "b.toml"', "extends itself"),
        ('extends = "pp"\nlinks.x.mass = 1', "no such link"),
    ):
        (tmp_path / "b.toml").write_text(text)
        with pytest.raises(coop.InputError, match=message):
            coop.simulate(alone(tmp_path / "b.toml"))


def test_wrong_inputs_are_refused():
    with pytest.raises(coop.InputError, match=r"needs one number, or 2 \(arm/joint_1, arm/joint_2\)"):
        coop.simulate(alone("rr", {"inputs": [1, 2, 3]}))


@pytest.mark.parametrize("reference, shown", [("hold", False), ("joints", True)])
def test_an_error_is_shown_only_against_a_reference_that_was_given(cli, tmp_path, reference, shown):
    changes = ["--set", "duration=0.2", "--set", f"reference.type={reference}"]
    changes += ["--set", "reference.polynomials.joint_1=[0, 1]"] * shown
    printed = cli("run", "two_link_free", "--out", "out", *changes).stdout
    assert ("error" in printed) == ("Largest error" in (tmp_path / "out/report.html").read_text()) == shown
    assert (tmp_path / "out/error.png").exists() == shown
    assert not (tmp_path / "out/lyapunov.png").exists()
