"""Flexible links, against closed forms, conservation, Pinocchio, and a cloud of points."""

import json

import numpy as np
import pinocchio as pin
import pytest

import coop
from coop.views.scene.animation import build_scene
from coop.views.scene.posing import BodyPoses
from tests.support import BASE, UNJUDGED, Unpowered, Witness, random_urdf

UNIT = np.sqrt(1.4e4 / 1.2 / 10**4)  # √(EI / ρAL⁴) of spinning_beam
RUN_ALONE = UNJUDGED | {"simulation.implicit": False}  # the steps of a judged run, without its verdict


def random_arm(folder, seed, base="planar", modes=(2, 1), joints=4):
    """Skew axes and slides, with beams on the root, a middle link and the last, and rigid links between."""
    random = np.random.default_rng(seed)
    beams = {
        link: {
            "length": random.uniform(0.3, 0.6),
            "mass_per_length": random.uniform(0.5, 2),
            "stiffness": random.uniform(1000, 3000, 2),
            "modes": modes,
            "position": random.normal(0, 0.05, 3),
            "rpy": random.normal(size=3),
        }
        for link in ("l0", "l2", f"l{joints}")
    }
    hubs = {link: {"mass": 1.0, "size": [0.3, 0.2, 0.25]} for link in beams}
    robot = random_urdf(folder / f"arm_{seed}.urdf", random, joints)
    return {**robot, "beams": beams, "inertias": hubs, "base": {**BASE, "type": base}}


def alone(robot, **keys):
    return coop.load_scenario({"duration": 1.0, "robots": [robot], **keys})


@pytest.mark.parametrize(("tip", "betas"), [(0, [1.87510, 4.69409, 7.85476]), (12, [1.24792, 4.03114, 7.13413])])
def test_frequencies_of_a_clamped_beam(tip, betas):
    found = coop.modes("spinning_beam", changes={"inertias.tool.mass": tip})
    assert np.allclose(2 * np.pi * found.frequencies[:3], np.square(betas) * UNIT, rtol=1e-4)


def test_frequencies_of_de_luca_and_sicilianos_second_link(cli, tmp_path):
    found = json.loads(
        cli("modes", "flexible_two_link", "--set", "beams.link_1.modes=0", "--json", "--out", ".").stdout
    )
    assert np.allclose(found["frequencies"], [2.178, 15.914], rtol=5e-4)
    assert (tmp_path / "modes.pdf").exists()


@pytest.mark.parametrize(("speed", "flap"), [(2, 4.1373), (4, 5.5850), (6, 7.3603), (8, 9.2568), (10, 11.2023)])
def test_frequencies_of_a_spinning_beam(speed, flap):
    found = coop.modes("spinning_beam", {"joint_1": speed * UNIT}, changes={"beams.link_1.modes": 4})
    lag, out_of_plane = 2 * np.pi * found.frequencies[:2] / UNIT
    assert out_of_plane == pytest.approx(flap, rel=0.01)
    assert lag**2 == pytest.approx(out_of_plane**2 - speed**2, rel=1e-6)
    assert found.places[:2] == ["robot/link_1/y", "robot/link_1/z"]


def test_two_beams_that_hold_a_mass_between_them(tmp_path):
    """With weightless beams it is a clamped-clamped beam with a mass at its middle: k = 24 EI / L³."""
    beam = "beam = { length = 1, mass_per_length = 1e-6, stiffness = 100, modes = [0, 2] }"
    (tmp_path / "r.toml").write_text(f"tool.position = [1, 0, 0]\n[[joints]]\ninertia = [1, 1, 1]\n{beam}")
    robots = [{"model": tmp_path / "r.toml", "base": {"type": "fixed", "pose": p}} for p in ([-1, 0, 0], [1, 0, np.pi])]
    scenario = coop.load_scenario({"duration": 0.05, "robots": robots, "object": {"mass": 2, "inertia": [0.01] * 3}})
    assert 2 * np.pi * coop.modes(scenario).frequencies[0] == pytest.approx(np.sqrt(2400 / 2), rel=1e-5)


def test_spin_up():
    result = coop.simulate("spin_up")
    lag = -result.tip_deflection[:, 0, 0]
    assert result.summary.peak_deflection == pytest.approx(0.574, rel=0.02)
    assert result.t[lag.argmax()] == pytest.approx(6.76, abs=0.05)
    speed = np.where(result.t < 15, 0.4 * result.t - 3 / np.pi * np.sin(2 * np.pi * result.t / 15), 6)
    assert np.abs(result.v[:, 0] - speed).max() < 1e-6
    assert not result.summary.warnings


def test_a_beam_starts_at_its_static_sag():
    """w L⁴ / 8 EI + P L³ / 3 EI"""
    changes = {"beams.link_1": {"stiffness": 1e7, "modes": [0, 5]}, "inertias.tool.mass": 20}
    scenario = coop.load_scenario("spin_up", {"reference": {}, "duration": 0.2} | RUN_ALONE)
    result = coop.simulate(scenario.replace({f"robots[0].{key}": value for key, value in changes.items()}))
    assert np.allclose(result.tip_deflection[:, 0, 1], -9.81 * (1.2e4 / 8 + 20e3 / 3) / 1e7, rtol=1e-4)


@pytest.mark.parametrize(("seed", "base"), [(0, "fixed"), (1, "planar"), (2, "differential")])
def test_an_unpowered_chain_keeps_its_energy(tmp_path, seed, base):
    scenario = alone(random_arm(tmp_path, seed, base), simulation={"max_error": 1e3}, plant={"beams_start": "straight"})
    result, arm = (
        coop.simulate(scenario.replace({"duration": 0.5} | RUN_ALONE), controller=Unpowered),
        coop.Team(scenario).dynamics(),
    )
    q, v = np.hstack([result.q, result.modes]), np.hstack([result.v, result.mode_rates])
    kinetic = max(rate @ arm.mass_matrix(place) @ rate / 2 for place, rate in zip(q, v))
    assert result.summary.peak_deflection > 1e-3
    assert np.ptp([arm.energy(*state) for state in zip(q, v)]) < 1e-6 * kinetic


def test_an_unpowered_team_keeps_its_energy():
    undamped = {f"robots[*].beams.link_{i}.damping": 0 for i in (2, 3)}
    scenario = coop.load_scenario("flexible_pair", {**undamped, "duration": 0.25, "reference": {}} | RUN_ALONE)
    result, team = coop.simulate(scenario, controller=Unpowered), coop.Team(scenario)

    def energy(s):
        parts = enumerate(zip(team.slices, team.mode_slices))
        arms = [
            team.dynamics(i).energy(np.r_[s.q[j], s.modes[m]], np.r_[s.v[j], s.mode_rates[m]]) for i, (j, m) in parts
        ]
        return sum(arms) + s.twist @ team.coupling(s).object_mass_matrix @ s.twist / 2 + 6 * 9.81 * s.position[2]

    assert np.ptp([energy(result.state(k)) for k in range(len(result.t))]) < 1e-6 * 6 * 9.81 * np.ptp(
        result.object_position[:, 2]
    )
    assert result.summary.max_grasp_gap < 1e-8


@pytest.mark.parametrize("seed", range(4))
def test_inverse_dynamics_undoes_forward_dynamics(tmp_path, seed):
    arm, random = (
        coop.Team(alone(random_arm(tmp_path, seed, ("planar", "fixed")[seed % 2]))).dynamics(),
        np.random.default_rng(seed),
    )
    q, v, force = random.normal(size=(3, len(arm.names))) * np.where(np.arange(len(arm.names)) < arm.joints, 1, 0.02)
    wrench = random.normal(size=6)
    assert np.abs(arm.inverse_dynamics(q, v, arm.forward_dynamics(q, v, force, wrench), wrench) - force).max() < 1e-9


@pytest.mark.parametrize("seed", range(3))
def test_with_no_modes_it_is_pinocchios(tmp_path, seed):
    random = np.random.default_rng(seed)
    scenario = alone({**random_urdf(tmp_path / "r.urdf", random, 7), "base": BASE})
    (q, v, a), wrench = random.normal(size=(3, 10)), random.normal(size=6)
    ours = coop.Team(scenario).dynamics().inverse_dynamics(q, v, a, -wrench)
    assert np.abs(ours - Witness(scenario.robots[0]).torque(q, v, a, wrench)).max() < 1e-10
    team = coop.Team(alone(random_arm(tmp_path, seed, joints=7)))  # and straight beams are rods
    arm, rigid = team.dynamics(), team.robots[0]
    straight = [np.pad(part, (0, len(arm.names) - 10)) for part in (q, v, a)]
    assert np.abs(arm.inverse_dynamics(*straight)[:10] - pin.rnea(rigid.model, rigid.data, q, v, a)).max() < 1e-10


def test_geared_rotors_are_in_the_recursion():
    a = [-6.634892363, -12.121269337, 25.742577337]
    torque = coop.Dynamics("manutec_r3").inverse_dynamics([0.3, -0.7, 1.1], [1, -0.5, 2], a)
    assert np.allclose(torque / [-126, 252, 72], [1, -2, 3], atol=1e-8)


def test_mass_matrix_and_jacobian_are_those_of_the_drawn_geometry(tmp_path):
    """Finite differences of where the views put 400 points of each beam, and each rigid body."""
    team = coop.Team(alone(random_arm(tmp_path, 5, "fixed", modes=2)))
    arm, flexure, random = team.dynamics(), team.flexures[0], np.random.default_rng(5)
    q, v = random.normal(size=(2, len(arm.names))) * np.where(np.arange(len(arm.names)) < arm.joints, 1, 0.03)
    ends, kinetic = np.array([q - 1e-6 * v, q + 1e-6 * v]), 0.0
    poses = BodyPoses(flexure, ends[:, : arm.joints], ends[:, arm.joints :], range(5))
    for b, span in enumerate(flexure.spans):
        before, after = poses.beam(b, (np.arange(400) + 0.5) / 400)[..., :3, 3]
        kinetic += span.beam.length * span.beam.mass_per_length * np.square((after - before) / 2e-6).sum() / 800
    for name, link in team.robots[0].links.items():
        before, after = poses.link(name)
        speed, spin = (after - before)[:3] @ [*link.com, 1] / 2e-6, pin.log3(before[:3, :3].T @ after[:3, :3]) / 2e-6
        kinetic += (link.mass * speed @ speed + spin @ link.inertia @ spin) / 2
    assert v @ arm.mass_matrix(q) @ v / 2 == pytest.approx(kinetic, rel=1e-6)
    before, after = poses.link(team.robots[0].tool)
    twist = np.r_[(after - before)[:3, 3], pin.log3(after[:3, :3] @ before[:3, :3].T)] / 2e-6
    assert np.allclose(arm.jacobian(q) @ v, twist, atol=1e-7)


def test_a_carry_tends_to_the_rigid_one():
    scenario = coop.load_scenario("flexible_pair", {"duration": 2.0} | RUN_ALONE)
    rigid, misses = coop.simulate(scenario.replace({"plant.stiffness_scale": np.inf})), []
    for scale in (1, 10, 1e3):
        result = coop.simulate(scenario.replace({"plant.stiffness_scale": scale}))
        misses.append([np.abs(result[name] - rigid[name]).max() * scale for name in ("object_position", "wrench")])
        assert result.summary.max_grasp_gap < 1e-8
    assert (np.max(misses, axis=0) < 2 * np.min(misses, axis=0)).all()  # as one over the stiffness


@pytest.mark.no_cover
def test_sweep_and_stability_agree_on_where_the_pair_shakes():
    scenario = coop.load_scenario("flexible_pair")
    table = coop.sweep(scenario, {"controller.kd": [5, 12, 26, 35]}, jobs=1)
    assert table["verdict"].tolist() == ["stable", "stable", "unstable", "unstable"]
    found = coop.stability(scenario.replace({"controller.kd": 26}))
    assert (found.stable, found.kinds[0]) == (False, "bending")
    assert table["growth_rate"][2] == pytest.approx(found.poles[0].real, rel=0.25)
    assert coop.stability(scenario.replace({"controller.kd": 26, "plant.stiffness_scale": np.inf})).stable


@pytest.mark.parametrize(
    ("changes", "time"),
    [
        ({"object.mass": 60, "controller.kp": 3, "controller.kd": 3}, 0),
        ({"plant.beams_start": "straight"}, 0),
        *[({"plant.stiffness_scale": scale}, time) for scale in (1e4, 1e8) for time in (0, 1)],
    ],
)
def test_poles_are_those_of_a_balanced_state_at_any_stiffness(changes, time):
    scenario = coop.load_scenario("flexible_pair", changes)
    found = coop.stability(scenario, time)
    assert found.stable
    assert not found.notes
    if "plant.stiffness_scale" in changes:
        rigid = coop.stability(scenario.replace({"plant.stiffness_scale": np.inf}), time)
        assert found.poles[0].real == pytest.approx(rigid.poles[0].real, rel=0.01)


@pytest.mark.no_cover
def test_a_run_sees_slow_growth_and_the_implicit_method_claims_nothing():
    scenario = coop.load_scenario("flexible_pair", {"controller.kp": 14, "controller.kd": 14, "duration": 15})
    summary = coop.simulate(scenario).summary
    assert summary.verdict == "unstable"
    assert summary.growth_rate == pytest.approx(coop.stability(scenario).poles[0].real, rel=0.25)
    hasty = scenario.replace({"simulation.implicit": True, "simulation.tolerance": 1e-6})
    assert coop.sweep(hasty, {"controller.kd": [20]})["verdict"][0] != "stable"


def test_a_law_sees_the_rigid_model_until_it_asks():
    class Collocated(coop.Controller):
        """Exact control of the joints, from the whole model."""

        def setup(self, s):
            self.arm = s.team.dynamics(0)
            assert s.model.mass_matrix.shape == (2, 2)

        def torque(self, s):
            q, v = np.r_[s.q, s.modes], np.r_[s.v, s.mode_rates]
            drift, mobility = self.arm.forward_dynamics(q, v, 0.0)[:2], np.linalg.inv(self.arm.mass_matrix(q))[:2, :2]
            return np.linalg.solve(mobility, s.reference.a + 25 * s.error + 10 * s.error_rate - drift)

    scenario = coop.load_scenario("flexible_two_link", {"duration": 2.0} | RUN_ALONE)
    result = coop.simulate(scenario, controller=Collocated)
    assert result.summary.max_error < 1e-7 < 0.01 < result.summary.peak_deflection


@pytest.mark.parametrize(
    "changes",
    [
        {"robots[*].grasp.type": "ball"},
        {"robots[0].model": "irb1600", "robots[0].q": [0, 0.3, 0.4, 0, -0.7, 0], "robots[0].base.mass": 300},
        {"controller.type": "impedance", "controller.rate": 500, "plant.noise.q": 1e-6},
        {"controller.model.link_mass_scale": 1.05, "plant.coulomb_friction": 0.01},
        {"robots[1].grasp.release_time": 0.5, "object.mass": 1.0},
        {"reference": {"type": "joints", "polynomials": {"base_x": [0, 0.2]}}},
    ],
)
def test_flexible_robots_take_the_other_features(changes, tmp_path):
    result = coop.simulate(coop.load_scenario("flexible_pair", {"duration": 1.0, **changes} | RUN_ALONE))
    assert result.summary.status == "completed"
    assert result.summary.max_grasp_gap < 1e-8 < 1e-3 < result.summary.peak_deflection
    loaded = coop.load_result(result.save(tmp_path))
    assert np.array_equal(loaded.state(-1).modes, result.modes[-1])
    tool = next(actor for actor in build_scene(loaded, np.array([40])).actors if actor.name == "robots/1/tool")
    state, grasp = result.state(40), coop.Team(result.scenario).grasps[1]
    assert np.allclose(tool.motion.position[0], state.position + state.rotation @ grasp.position, atol=1e-7)


def test_a_large_deflection_is_a_warning():
    result = coop.simulate(coop.load_scenario("spin_up", {"plant.stiffness_scale": 0.3, "duration": 8.0}))
    passed = result.t[np.argmax(np.abs(result.tip_deflection[:, 0, 0]) > 1)]
    (warning,) = result.summary.warnings
    assert warning.startswith("rotor/link_1 leaves the small-deflection range at t = ")
    assert float(warning.split()[8]) == pytest.approx(passed, abs=0.011)


@pytest.mark.parametrize(
    ("key", "value", "message"),
    [
        *[("stiffness", value, "above zero") for value in (0, -1, [1, 2, 3])],
        ("stiffness", float("nan"), "must be finite"),
        ("stiffness", 1e-9, "check the units"),
        *[("modes", value, "whole number from 0 to 12") for value in (-1, 2.5, 1000, "3", True, [1, 2, 3])],
        ("damping", -0.1, "greater than or equal to 0"),
        ("length", 0, "greater than or equal to"),
    ],
)
def test_nonsense_is_refused(key, value, message):
    with pytest.raises(coop.InputError, match=message):
        coop.modes("spinning_beam", changes={f"beams.link_1.{key}": value})


def test_a_rigid_robot_has_no_modes_until_it_is_given_a_beam():
    with pytest.raises(coop.InputError, match="nothing bends"):
        coop.modes("irb1600_3")
    with pytest.raises(coop.InputError, match="has no stiffness"):
        coop.modes("irb1600_3", changes={"beams.link_2": {"length": 0.475, "mass_per_length": 5}})
    found = coop.modes("irb1600_3", changes={"beams.link_3": {"length": 0.665, "mass_per_length": 5, "stiffness": 1e4}})
    assert "length = 0.665 and rpy = [0, 0.0000, 1.5708] would reach it" in found.warnings[0]
