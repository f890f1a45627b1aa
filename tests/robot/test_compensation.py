"""An MJCF's gravcomp, against MuJoCo itself."""

import re

import mujoco
import numpy as np
import pytest
from numpy.testing import assert_allclose

import coop
from coop.model.model import build
from coop.planning.paths.path import Configuration
from coop.planning.timing.loads import InverseDynamics
from coop.verification.verify import verify
from tests.robot.readers.test_mjcf import alone, mujoco_terms, random_model, two_links
from tests.support import Unpowered

SIDE_BODY = '<body pos="0.1 0 0.2" gravcomp="0.4"><geom size="0.08"/></body>'


def compensated(folder, joint=""):
    """The first link, and a part of the second."""
    return two_links(folder, body='gravcomp="1"', joint=joint, inside=SIDE_BODY)


@pytest.mark.parametrize("seed", range(20))
def test_the_kernel_and_the_coupling_layer_have_mujocos_forces(tmp_path, seed):
    random = np.random.default_rng(seed)
    text = re.sub("<equality>.*</equality>", "", random_model(random))
    text = re.sub("<body ", lambda _: f'<body gravcomp="{random.choice([0, 1, random.uniform(0, 2)])}" ', text)
    (tmp_path / "r.xml").write_text(text)
    team = coop.Team(alone(tmp_path / "r.xml", tool="tool"))
    q, v = random.uniform(-1, 1, (2, len(team.joint_names)))
    _, bias, passive, *_ = mujoco_terms(mujoco.MjModel.from_xml_string(text), q, v)

    coupling = team.coupling(coop.State(q, v))
    stiffness, preload = team.robots[0].springs
    assert_allclose(coupling.bias + stiffness * q - preload, bias - passive, atol=1e-8)
    undamped = bias - passive - coupling.damping_matrix @ v
    assert_allclose(team.dynamics().inverse_dynamics(q, v, 0.0), undamped, atol=1e-8)
    assert_allclose(team.dynamics().forward_dynamics(q, v, undamped), 0, atol=1e-7)


@pytest.mark.usefixtures("motion_only")
@pytest.mark.parametrize("joint", ["", 'actuatorgravcomp="true"'])
def test_an_unpowered_arm_moves_as_in_mujoco_and_keeps_its_energy(tmp_path, joint):
    path = compensated(tmp_path, joint)
    scenario = alone(path).replace({"duration": 0.5, "simulation.judge": False, "simulation.max_error": 9})
    result = coop.simulate(scenario, controller=Unpowered)
    model = mujoco.MjModel.from_xml_path(path)
    model.opt.integrator = mujoco.mjtIntegrator.mjINT_RK4
    model.opt.timestep = 1e-3
    data = mujoco.MjData(model)
    mujoco.mj_step(model, data, 500)
    assert_allclose(result.q[-1], data.qpos, atol=1e-4)
    arm = coop.Team(scenario).dynamics()
    assert arm.energy(result.q[-1], result.v[-1]) == pytest.approx(arm.energy(result.q[0], result.v[0]), abs=1e-3)


@pytest.mark.usefixtures("motion_only")
def test_laws_plans_and_saved_runs_know_what_is_left_of_the_weight(tmp_path):
    class Holding(coop.Controller):
        def torque(self, s):
            return s.model.gravity

    path = compensated(tmp_path)
    _, bias, passive, *_ = mujoco_terms(mujoco.MjModel.from_xml_path(path), 0, 0)
    scenario = alone(path, base={"mass": 80}).replace({"duration": 0.1, "simulation.judge": False})
    saved = coop.load_result(coop.simulate(scenario).save(tmp_path / "out")).scenario
    left = np.r_[0, 0, 0, bias - passive]
    assert_allclose(coop.simulate(saved).tau[-1], left, atol=1e-8)
    assert_allclose(coop.simulate(scenario, controller=Holding).tau[-1], left, atol=1e-8)
    loads = InverseDynamics(build(scenario)).at_rest([Configuration(np.zeros(5), np.zeros(3), np.eye(3))])
    assert_allclose(loads.torque[2, 0], left, atol=1e-8)


@pytest.mark.usefixtures("motion_only")
def test_the_floor_still_bears_the_whole_weight(tmp_path):
    def tipping(path):
        checks = coop.simulate(alone(path, base={"mass": 20}).replace({"duration": 0.1})).summary.checks
        return next(check.used for check in checks if check.kind == "tipping")

    borne = tipping(two_links(tmp_path, body='gravcomp="1"'))
    assert borne == pytest.approx(tipping(two_links(tmp_path)))


@pytest.mark.usefixtures("motion_only")
def test_compensation_that_uses_up_a_motors_range_counts_in_its_torque(tmp_path):
    path = compensated(tmp_path, 'actuatorgravcomp="true" actuatorfrcrange="-90 90"')
    _, bias, passive, *_ = mujoco_terms(mujoco.MjModel.from_xml_path(path), 0, 0)
    result = coop.simulate(alone(path).replace({"duration": 0.1, "simulation.judge": False}))
    assert_allclose(result.tau[-1], bias - passive, atol=1e-8)
    assert passive[0] == 0 != passive[1]


def test_it_passes_verification(tmp_path):
    changes = {"duration": 0.3, "controller": {"type": "joint_pd", "kp": 200, "kd": 20}}
    found = verify(alone(compensated(tmp_path), base={"mass": 80}).replace(changes))
    assert len({check.witness for check in found.checks}) == 3
    assert [check for check in found.checks if not check.passed] == []
