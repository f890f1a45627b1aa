"""How the planner's robots stand, and how their joints get from one posture to another."""

import itertools

import numpy as np
import pytest
from scipy.optimize import lsq_linear

import coop
from coop.model.contact.collision_scene import CollisionScene
from coop.model.model import build
from coop.planning.budget import WorkBudget
from coop.planning.paths.grasp_solver import _bounded_step
from coop.planning.paths.lone_robot import LoneRobot
from coop.planning.paths.path import Configuration, PathPiece, trace
from coop.planning.search.narrowing import posture_between
from coop.planning.search.space import SearchSpace
from coop.planning.search.validity import Demands, ValidityChecker
from coop.planning.timing.loads import InverseDynamics
from tests.planning.job.test_job import beam


@pytest.mark.parametrize("seed", range(8))
def test_a_step_at_the_joints_limits_is_the_bounded_least_squares_one(seed):
    random = np.random.default_rng(seed)
    J = random.normal(size=(6, 9))
    weights = random.uniform(0.2, 1, 9)
    wanted = 0.1 * random.normal(size=6)
    bounds = (np.r_[0, 0, np.full(7, -1.0)], np.r_[1, 1, 0, np.ones(6)])
    damping = 1e-3
    best = lsq_linear(np.vstack([J, np.diag(np.sqrt(damping / weights))]), np.r_[wanted, np.zeros(9)], bounds, "bvls")
    assert _bounded_step(J, weights, wanted, damping, bounds) == pytest.approx(best.x, abs=1e-9)


@pytest.mark.parametrize("radius, stops", [(0.0, 1), (0.003, 0)])
def test_the_team_stops_at_a_slight_kink_but_not_in_a_tight_bend(radius, stops):
    def at(u):
        return Configuration(np.array([u, 0.15 * np.hypot(u - 0.37, 0.3 * radius)]), np.zeros(3), np.eye(3))

    assert len(trace([PathPiece(at, np.linspace(0, 1, 5))])) == stops + 1


def test_an_arm_behind_its_back_comes_forward_by_way_of_another_posture():
    arms = [{"name": side, "tool": f"{side}_tool"} for side in ("left", "right")]
    robot = {"model": "two_arm", "arms": arms, "base": {"type": "fixed"}, "joints": {"left_shoulder_yaw": -2.55}}
    model = build(coop.load_scenario({"duration": 1.0, "robots": [robot]}))
    scene = CollisionScene(model.team)
    start = Configuration.start_of(model.team)
    forward = np.zeros(len(start.q))
    checker = ValidityChecker(InverseDynamics(model), scene, Demands(0.005, 0.0), WorkBudget(10))
    coordinates = LoneRobot(model.team, 0, start, np.ones(len(forward), bool), forward)
    a, b = coordinates.start, coordinates.state(forward)

    def collides(*states):
        samples = (x for ends in itertools.pairwise(states) for x in np.linspace(*ends, 100))
        return any(scene.collision(*coordinates.configuration(x)) for x in samples)

    between = posture_between(SearchSpace(coordinates, checker), a, b, np.random.default_rng(0))
    assert collides(a, b) and not collides(a, between, b)


def test_a_base_stands_behind_its_grasp_however_its_arm_is_parked():
    swung_aside = [1.5, -0.7, 0.8, 0.0, 0.6, 0.0]
    scenario = beam(parked=[[-6, 0, 0], [6, 0, 3.1]], q=swung_aside, goal={"position": [0, 0, 0.9]}, grasp={"time": 1})
    plan = coop.plan(scenario)
    assert plan.found, plan.reason
    assert np.abs(plan.trajectory.holding_joints[[1, 10]]).max() < 0.3
