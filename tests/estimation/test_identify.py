"""Estimates, held against the values that made the data. All data here is simulated."""

import json

import numpy as np
import pytest
from scipy.integrate import solve_ivp

import coop
from coop.views.signals import write_csv
from tests.support import UR5

TRUTH = np.array([5.41, 5.60, 0.39, 0.33])


def values(estimates, key="value"):
    return np.array([getattr(estimate, key) for estimate in estimates], float)


def free(**guesses):
    return [{"name": name.replace("__", "."), "guess": guess} for name, guess in guesses.items()]


def save_table(path, header, *columns):
    np.savetxt(path, np.column_stack(columns), delimiter=",", header=header, comments="")
    return path


@pytest.fixture(scope="module")
def logs(tmp_path_factory):
    written = coop.identify("manutec_r3_arm3").save(tmp_path_factory.mktemp("logs"))
    return [path for path in written if path.suffix == ".csv"]


def test_the_command_finds_the_four_inertias_and_writes_a_robot_that_runs(cli, tmp_path):
    assert "simulated, not measured" in cli("identify", "manutec_r3_arm3", "--out", "a").stdout
    assert (tmp_path / "a/fit_2.png").exists()
    data = ("--data", "a/simulated_1.csv", "--data", "a/simulated_2.csv")
    found = json.loads(cli("identify", "manutec_r3_arm3", *data, "--out", "b", "--no-report", "--json").stdout)
    assert [p["name"] for p in found["parameters"]] == ["arm_3.ixx", "arm_3.iyy", "arm_3.izz", "arm_3.ixz"]
    assert np.abs([p["value"] for p in found["parameters"]] / TRUTH - 1).max() < 0.005
    assert min(fit["percent"] for fit in found["fits"]) > 99.9
    assert not found["warnings"]
    cli("run", "manutec_voltage", "--set", "robots[0].model=b/fitted_robot.toml", "--no-report", "--out", "c")
    assert np.abs(coop.load_result(tmp_path / "c").q[-1] - [-1.99733, 0.66175, 1.45418]).max() < 2e-4


@pytest.mark.no_cover
def test_standard_deviations_agree_with_the_scatter_over_50_seeds():
    runs = [coop.identify("manutec_r3_arm3", changes={"seed": seed}).parameters for seed in range(50)]
    found, stds = np.array([values(run) for run in runs]), np.mean([values(run, "std") for run in runs], axis=0)
    assert np.abs(found.std(axis=0, ddof=1) / stds - 1).max() < 0.3  # three times the 10 % that 50 draws allow
    assert (np.abs(found.mean(axis=0) - TRUTH) < 3 * stds / 50**0.5).all()


def test_an_inertia_and_its_rotor_are_not_identifiable_but_their_sum_is():
    parameters = free(arm_1__izz=2.0, joint_1__rotor_inertia=0.002, arm_3__ixx=7.0, arm_1__mass=5.0)
    found = coop.identify("manutec_r3_arm3", changes={"parameters": parameters})
    assert [estimate.value is None for estimate in found.parameters] == [True, True, False, True]
    (combination,) = found.combinations
    assert combination.name == "arm_1.izz + 11025 joint_1.rotor_inertia"
    assert abs(combination.value - (1.16 + 105**2 * 0.0013)) < 4 * combination.std < 0.01
    assert "not identifiable: arm_1.izz, joint_1.rotor_inertia" in found.warnings[1]


def test_friction_motor_and_start_state_from_another_integrator(tmp_path):
    """Two slides in closed form, under held random inputs, at uneven times, from an unknown start."""
    random = np.random.default_rng(0)
    t, u, states = np.cumsum(random.uniform(0.018, 0.022, 150)), random.normal(size=(150, 2)), [[0.3, -0.2, 0.5, 1.0]]

    def rate(_, x, u):
        return [*x[2:], (u[0] - 0.7 * x[2] - 0.2 * np.tanh(x[2] / 1e-3)) / 2.5, (4 * u[1] - 1.5 * 9.81) / 1.5]

    u[:, 1] += 3.6
    for k in range(149):
        states.append(solve_ivp(rate, t[k : k + 2], states[-1], args=(u[k],), rtol=1e-9, atol=1e-11).y[:, -1])
    path = save_table(tmp_path / "log.csv", "t,u1,u2,q1 (mm),q2 (mm)", t, u, random.normal(states, 1e-4)[:, :2] * 1e3)
    parameters = free(
        payload=0.1, joint_1__viscous_friction=0.0, joint_1__coulomb_friction=0.05, joint_2__motor_constant=3.0
    )
    found = coop.identify({"robot": "pp", "parameters": parameters}, path)
    estimates = found.parameters + found.start_states
    assert (np.abs(values(estimates) - [0.5, 0.7, 0.2, 4, *states[0]]) < 4 * values(estimates, "std")).all()
    assert np.abs(values(estimates, "std") / values(estimates)).max() < 0.01
    assert not found.warnings


def test_a_urdf_arm_and_a_second_fit_of_the_fitted_file(tmp_path):
    (tmp_path / "true.toml").write_text(f"extends = '{UR5}'\nlinks.tool0.mass = 2.0")
    experiment = {"inputs": [1, -20, -5, 0, 0.1, 0.01], "duration": 0.6, "step": 0.01, "noise": 1e-4}
    problem = {"robot": tmp_path / "true.toml", "parameters": free(payload=0.5), "start": {"q": 0.2, "v": 0}}
    coop.identify({**problem, "simulated": [experiment]}).save(tmp_path)
    first = coop.identify({**problem, "robot": UR5}, tmp_path / "simulated_1.csv")
    assert first.parameters[0].value == pytest.approx(2, abs=0.01)
    first.save(tmp_path)
    again = {**problem, "robot": tmp_path / "fitted_robot.toml", "parameters": free(elbow_joint__armature=0.1)}
    coop.identify(again, tmp_path / "simulated_1.csv").save(tmp_path)
    team = coop.Team(coop.load_scenario("manutec_voltage", {"robots[0].model": again["robot"]}))
    assert team.robots[0].links["tool0"].mass == first.parameters[0].value


def test_an_estimate_that_is_not_physical_is_named(tmp_path):
    (tmp_path / "odd.toml").write_text('extends = "manutec_r3"\nlinks.arm_3.inertia = [7, 5.6, 0.39, 0, 0.33, 0]')
    found = coop.identify("manutec_r3_arm3", changes={"robot": tmp_path / "odd.toml"})
    assert "the estimated inertia of arm_3 is not physical" in found.warnings[0]


def test_a_reversed_encoder_is_a_failed_fit(logs, tmp_path):
    table = np.loadtxt(logs[0], delimiter=",", skiprows=1) * [1, 1, 1, 1, -1, 1, 1]
    found = coop.identify("manutec_r3_arm3", save_table(tmp_path / "log.csv", "t,u1,u2,u3,q1,q2,q3", table))
    assert found.warnings[0].startswith("THE FIT FAILED: the model does not reproduce q1")


def test_a_wrong_model_is_named(logs):
    found = coop.identify("manutec_r3_arm3", logs, changes={"parameters": free(arm_2__izz=1.0), "start.v": 0.001})
    assert any("not white noise" in warning for warning in found.warnings)


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda rows: rows[:30] + rows[31:], "row 31: there is a gap, from t = 0.56 to t = 0.6"),
        (lambda rows: [*rows[:30], rows[31], rows[30], *rows[32:]], "row 32: t = 0.58 does not come after t = 0.6"),
        (lambda rows: [row.rpartition(",")[0] for row in rows], "row 1: the column q3 is missing"),
        (lambda rows: [row.partition(",")[2] for row in rows], "row 1: the column t is missing"),
        (lambda rows: [rows[0], *(row.rpartition(",")[0] + "," for row in rows[1:])], "row 2, column 'q3': the cell"),
        (lambda rows: [*rows[:9], rows[9].rpartition(",")[0] + ",err", *rows[10:]], "row 10, column 'q3': 'err'"),
        (lambda rows: rows[:3], "has 2 row"),
    ],
)
def test_bad_data_names_the_file_and_the_row(logs, tmp_path, spoil, message):
    (tmp_path / "bad.csv").write_text("\n".join(spoil(logs[0].read_text().splitlines())))
    with pytest.raises(coop.InputError, match=f"bad.csv: {message}"):
        coop.identify("manutec_r3_arm3", [logs[1], tmp_path / "bad.csv"])


def test_a_spreadsheet_in_degrees_gives_the_same_estimates(logs, tmp_path):
    table = np.loadtxt(logs[0], delimiter=",", skiprows=1)
    rows = [";".join(map(repr, row)) for row in (table * [1e3, 1, 1, 1, *[180 / np.pi] * 3])[:, ::-1].tolist()]
    header = "Run 1\r\n\r\nQ3 [deg];Q2 [deg];Q1 [deg];U3 (V);U2 (V);U1 (V);Time (ms)\r\n"
    (tmp_path / "sheet.csv").write_text(header + "\r\n".join(rows).replace(".", ","), encoding="utf-8-sig")
    clean, saved = (coop.identify("manutec_r3_arm3", path).parameters for path in (logs[0], tmp_path / "sheet.csv"))
    assert np.allclose(values(clean), values(saved), rtol=1e-6)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"parameters[0].name": "arm_3.Ixx"}, "did you mean 'arm_3.ixx'"),
        ({"parameters[0].name": "arm_3.iyy"}, "listed twice"),
        ({"parameters[0].guess": -1}, "the guess -1 is not within"),
        ({"start.q": [0, 0]}, "needs 3 numbers"),
        ({"start.q": "first"}, "must be a number"),
        ({"simulated": []}, "has no data"),
        ({"columns.inputs": ["u"]}, "needs 3 names"),
    ],
)
def test_bad_problems_are_refused(changes, message):
    with pytest.raises(coop.InputError, match=message):
        coop.identify("manutec_r3_arm3", changes=changes)


BODY = np.array([12.0, 0.02, -0.03, 0.01, 1.5, 1.4, 2.6, 0.05, -0.02, 0.03])


@pytest.fixture(scope="module")
def tumble():
    reference = {
        "type": "waypoints",
        "times": [1.5, 3, 4.5],
        "positions": [[0.2, 0, 0.05], [0, 0.2, 0], [0, 0, 0.05]],
        "rpy": [[0.15, -0.1, 0], [-0.1, 0.15, 0.3], [0, 0, 0]],
    }
    changes = {"object.com": BODY[1:4], "object.inertia": BODY[4:], "reference": reference, "duration": 4.5}
    return coop.simulate(coop.load_scenario("panel_three", changes))


def test_an_object_from_a_saved_run_and_from_its_signals(tumble, tmp_path):
    assert np.abs(values(coop.identify(tumble.save(tmp_path)).parameters) - BODY).max() < 1e-6
    write_csv(tumble, tmp_path / "signals.csv")
    grasps = {
        name: grasp.position for name, grasp in zip(tumble.robot_names.tolist(), coop.Team(tumble.scenario).grasps)
    }
    found = coop.identify({"object": {"grasps": grasps}}, tmp_path / "signals.csv")
    assert np.abs(values(found.parameters) - np.r_[12, 0, 0, 0, BODY[4:]]).max() < 1e-6


def test_an_object_from_noisy_poses_and_wrenches_alone(tumble, tmp_path):
    random, R = np.random.default_rng(1), np.array([tumble.state(k).rotation for k in range(len(tumble.t))])
    wrenches = random.normal((tumble.wrench.reshape(len(R), -1, 3) @ R).reshape(len(R), -1), 0.01)
    poses = random.normal(np.hstack([tumble.object_position - R @ BODY[1:4], tumble.object_quaternion]), 1e-5)
    header = "t,x,y,z,qx,qy,qz,qw," + ",".join(f"{g}_{kind}{axis}" for g in "abc" for kind in "fm" for axis in "xyz")
    path = save_table(tmp_path / "log.csv", header, tumble.t, poses, wrenches)
    grasps = {name: grasp.position + BODY[1:4] for name, grasp in zip("abc", coop.Team(tumble.scenario).grasps)}
    right, wrong = (coop.identify({"object": {"grasps": grasps, "wrench_axes": a}}, path) for a in ("object", "world"))
    assert not right.warnings
    assert "FAILED" in wrong.warnings[0]
    found = right.parameters
    assert (np.abs(values(found) - BODY) < 4 * values(found, "std")).all()
    assert values(found, "std").max() < 0.01


@pytest.mark.usefixtures("motion_only")
def test_a_carry_that_never_turns_says_nothing_of_inertia(tmp_path):
    found = coop.identify("carried_object", coop.simulate("lost_grasp").save(tmp_path))
    assert found.parameters[0].value == pytest.approx(9)
    assert [estimate.value for estimate in found.parameters[4:]] == [None] * 6
