"""Teams to test on, and references that share no code with coop's dynamics."""

import sysconfig
from pathlib import Path

import numpy as np
import pinocchio as pin
import scipy.linalg

import coop

ROOT = Path(__file__).parent.parent
CASES = ROOT / "tests" / "cases"
ROBOT_DATA = Path(sysconfig.get_path("purelib")) / "cmeel.prefix/share/example-robot-data/robots"
UR5 = ROBOT_DATA / "ur_description/urdf/ur5_robot.urdf"
BASE = {"mass": 120.0, "size": [0.8, 0.6, 0.3], "mount": [0.1, 0.0, 0.3]}
UNJUDGED = {"simulation.judge": False}  # a verdict costs several times its run


class Unpowered(coop.Controller):
    reads_wrench = False

    def torque(self, s):
        return np.zeros(len(s.q))


def words(values):
    return " ".join(repr(float(value)) for value in values)


def random_urdf(path, random, joints):
    """A chain with skew axes, prismatic joints, full inertias and a fixed link at its end."""
    parts = ['<link name="l0"/>']
    for i in range(1, joints + 2):
        kind = "fixed" if i > joints else random.choice(["revolute", "continuous", "prismatic"], p=[0.5, 0.25, 0.25])
        x, y, z = random.uniform(0.05, 0.09, 3)
        axis = random.normal(size=3)

        def origin():
            return f'<origin xyz="{words(random.uniform(-0.3, 0.3, 3))}" rpy="{words(random.uniform(-3, 3, 3))}"/>'

        parts.append(
            f'<link name="l{i}"><inertial>{origin()}<mass value="{random.uniform(1, 5)}"/>'
            f'<inertia ixx="{x}" iyy="{y}" izz="{z}" ixy="0.002" ixz="-0.001" iyz="0.003"/></inertial></link>'
            f'<joint name="j{i}" type="{kind}"><parent link="l{i - 1}"/><child link="l{i}"/>{origin()}'
            f'<axis xyz="{words(axis / np.linalg.norm(axis))}"/><limit lower="-99" upper="99" effort="0" velocity="0"/>'
            "</joint>"
        )
    path.write_text(f'<robot name="random">{"".join(parts)}</robot>')
    return {"model": str(path), "tool": f"l{joints + 1}", "q": random.uniform(-1, 1, joints).tolist()}


def random_team(folder, seed, joints=(6, 7, 4), bases=("planar", "fixed", "planar")):
    random = np.random.default_rng(seed)
    robots = [
        {**random_urdf(folder / f"r{i}.urdf", random, n), "base": {**BASE, "type": base, "pose": random.normal(size=3)}}
        for i, (n, base) in enumerate(zip(joints, bases))
    ]
    body = {"mass": 8.0, "inertia": [0.9, 0.7, 0.5, 0.05, -0.02, 0.03], "rpy": random.normal(size=3)}
    return coop.load_scenario({"duration": 1.0, "object": body, "robots": robots})


def moving_state(team, seed, self_motion=True):
    """The start pose, with a random velocity that every constraint allows."""
    random, start, coupling = np.random.default_rng(seed), team.start, team.coupling()
    n, held = len(start.q), coupling.held
    grasps = np.hstack([coupling.jacobian, -coupling.grasp_matrix])[held]
    basis = scipy.linalg.null_space(
        np.vstack([grasps, np.hstack([np.eye(n) - coupling.allowed, np.zeros((n, 6))])]), 1e-9
    )
    v, twist = np.split(basis @ random.normal(size=basis.shape[1]) * 0.5, [n])
    if not self_motion:
        v = np.linalg.pinv(coupling.jacobian[held] @ coupling.allowed, 1e-9) @ coupling.grasp_matrix[held] @ twist
    return coop.State(start.q, v, start.position, start.rotation, twist)


class Witness:
    """A robot read by Pinocchio's own URDF parser, under three base joints."""

    def __init__(self, spec):
        root = pin.JointModelComposite(3)
        for joint in (pin.JointModelPX(), pin.JointModelPY(), pin.JointModelRZ()):
            root.addJoint(joint)
        self.fixed = spec.base.type == "fixed"
        self.pose, mount = np.array(spec.base.pose or [0.0] * 3), pin.SE3(np.eye(3), np.array(spec.base.mount))
        model = pin.buildModelFromUrdf(spec.model, root)
        self.tool = model.getFrameId(spec.tool, pin.FrameType.BODY)
        for joint in range(2, model.njoints):
            if model.parents[joint] == 1:
                model.jointPlacements[joint] = mount * model.jointPlacements[joint]
        model.inertias[1] = model.inertias[1].se3Action(mount)
        if spec.base.mass:
            lift = pin.SE3(np.eye(3), np.array([0, 0, spec.base.size[2] / 2]))
            model.inertias[1] += pin.Inertia.FromBox(spec.base.mass, *spec.base.size).se3Action(lift)
        chain = list(model.supports[model.frames[self.tool].parentJoint])[2:]
        self.columns = [0, 1, 2] + [model.joints[j].idx_v for j in chain]
        self.rest = np.zeros(model.nv)
        for joint in model.joints[2:]:
            if joint.nq == 1:
                limits = model.lowerPositionLimit[joint.idx_q], model.upperPositionLimit[joint.idx_q]
                self.rest[joint.idx_v] = np.clip(0, *limits)
        self.model, self.data, self.own = model, model.createData(), self.columns[3 * self.fixed :]

    def spread(self, values):
        full = np.zeros(self.model.nv)
        full[self.own] = values
        return full

    def configuration(self, q):
        full = self.rest.copy()
        full[:3], full[self.own] = self.pose, q
        return pin.integrate(self.model, pin.neutral(self.model), full)

    def tool_pose(self, q):
        pin.framesForwardKinematics(self.model, self.data, self.configuration(q))
        return self.data.oMf[self.tool].copy()

    def mass_matrix(self, q):
        return pin.crba(self.model, self.data, self.configuration(q))[np.ix_(self.own, self.own)]

    def jacobian(self, q):
        frame = (self.tool, pin.LOCAL_WORLD_ALIGNED)
        return pin.computeFrameJacobian(self.model, self.data, self.configuration(q), *frame)[:, self.own]

    def tool_bias(self, q, v):
        pin.forwardKinematics(self.model, self.data, self.configuration(q), self.spread(v), np.zeros(self.model.nv))
        return pin.getFrameClassicalAcceleration(self.model, self.data, self.tool, pin.LOCAL_WORLD_ALIGNED).vector

    def torque(self, q, v, a, wrench):
        free = pin.rnea(self.model, self.data, self.configuration(q), self.spread(v), self.spread(a))[self.own]
        return free + self.jacobian(q).T @ wrench

    def energy(self, q, v):
        return v @ self.mass_matrix(q) @ v / 2 + pin.computePotentialEnergy(
            self.model, self.data, self.configuration(q)
        )


def torque_residual(result, every=25):
    """Saved torques less Pinocchio's inverse dynamics of the saved motion: samples × coordinates."""
    team = coop.Team(result.scenario)
    blocks = []
    for i, (spec, span) in enumerate(zip(result.scenario.robots, team.slices)):
        witness = Witness(spec)
        motion = zip(
            result.q[::every, span], result.v[::every, span], result.a[::every, span], result.wrench[::every, i]
        )
        blocks.append(result.tau[::every, span] - [witness.torque(*sample) for sample in motion])
    return np.hstack(blocks)


def closed_form(t, kp, kd, start):
    """ë + (kp + kd) ė + (1 + kp kd) e = 0, from rest."""
    A = np.array([[0, 1], [-1 - kp * kd, -kp - kd]])
    return np.multiply.outer([scipy.linalg.expm(A * time)[0, 0] for time in t], start)
