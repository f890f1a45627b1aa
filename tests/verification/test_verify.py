"""coop verify and coop export."""

import json
import xml.etree.ElementTree as ET

import mujoco
import numpy as np
import pytest

import coop
from coop.verification.verify import verify
from tests.support import BASE, CASES, ROOT, UR5

UR5_PAIR = {
    "duration": 3,
    "object": {"mass": 4.0, "size": [0.4, 0.3, 0.2]},
    "robots": [
        {"model": UR5, "tool": "tool0", "q": [0.0, -1.2, 1.6, -0.4, 1.57, 0.0], "base": {**BASE, "pose": pose}}
        for pose in ([-1, 0, 0], [1, 0, np.pi])
    ],
    "reference": {"type": "waypoints", "times": [3.0], "positions": [[1, 0, 0.1]], "rpy": [[0, 0, 1]]},
}
IMPERFECT = {
    "duration": 2.5,
    "controller": {"type": "impedance", "kp": 3, "kd": 3, "rate": 250, "delay": 0.006, "model": {"object_mass": 8}},
    "plant": {
        "viscous_friction": [2, 2, 2, 0, 0, 0],
        "pushes": [{"on": "left", "force": [5, 0, 9], "start": 0.5}, {"torque": [0, 1, 2], "end": 1}],
    },
    "robots[2].grasp.type": "ball",
}


@pytest.mark.no_cover
@pytest.mark.parametrize(
    ("source", "changes"),
    [("panel_three", {}), (UR5_PAIR, {}), ("lost_grasp", IMPERFECT)],
    ids=["panel_three", "ur5_pair", "imperfect"],
)
def test_other_engines_agree(source, changes):
    """The paper's own scenarios are in test_paper.py."""
    found = verify(coop.load_scenario(source, changes))
    assert [check for check in found.checks if not check.passed] == []
    assert len({check.witness for check in found.checks}) == 3
    assert not any("moment x" in note for note in found.unchecked)


@pytest.mark.no_cover
@pytest.mark.parametrize("joint", ["joint_2", "joint_3"])
def test_a_link_that_is_five_percent_heavier_on_one_side_fails(cli, tmp_path, joint):
    scenario = [CASES / "side_by_side.toml", "--set", "duration=2"]
    cli("export", *scenario, "--out", "team.xml")
    tree = ET.parse(tmp_path / "team.xml")
    inertial = tree.find(f".//body[@name='left/{joint}']/inertial")
    inertial.set("mass", str(1.05 * float(inertial.get("mass"))))
    tree.write(tmp_path / "team.xml")
    found = json.loads(cli("verify", *scenario, "--mjcf", "team.xml", "--json", "--out", "out", code=1).stdout)
    assert {check["witness"] for check in found["checks"] if not check["passed"]} == {"MuJoCo"}
    assert (tmp_path / "out/torque_comparison.png").exists()


def test_what_cannot_be_checked_is_said(cli):
    output = cli("verify", "mixed_team", "--set", "duration=1").stdout
    assert "agrees with Pinocchio." in output
    assert "no-skid" in output
    assert "compliant" in output


def test_export_starts_with_its_welds_closed(cli, tmp_path):
    cli("export", "paper_carry")
    model = mujoco.MjModel.from_xml_path(str(tmp_path / "results/paper_carry.xml"))
    data = mujoco.MjData(model)
    mujoco.mj_resetDataKeyframe(model, data, 0)
    mujoco.mj_forward(model, data)
    assert data.nefc == 12
    assert max(np.abs(data.efc_pos).max(), np.abs(data.efc_vel).max()) < 1e-12
    assert data.qvel[1] == 0.5


@pytest.mark.parametrize(
    ("changes", "gap"),
    [
        ({"robots[0].actuators.lag": 0.002}, False),
        ({"robots[0].actuators.lag": 0.01}, True),
        ({"robots[0].actuators.lag": 0.02, "robots[0].arms[1].grasp.type": "ball"}, True),
        ({"plant.coulomb_friction": 0.2}, True),
    ],
)
def test_an_arm_that_arrives_late_at_its_grasp_agrees_and_its_gap_is_named(changes, gap):
    found = verify(coop.load_scenario(ROOT / "tests/faults/files/timed_lag.toml", changes))
    assert [check for check in found.checks if not check.passed] == []
    assert len({check.witness for check in found.checks}) == 3
    assert any("robot/right takes hold across a gap" in note for note in found.unchecked) == gap
