"""coop/Carry-v0, against Gymnasium's checker and its own vectoriser, and against `simulate` and `Plant`."""

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from numpy.testing import assert_allclose, assert_array_equal

import coop
import coop.gym

RANDOM = {"object.mass": "15:25", "start.offset[1]": "normal:0:0.01", "plant.viscous_friction": "0.1:1:log"}


def make(scenario, **options):
    return gymnasium.make("coop/Carry-v0", scenario=scenario, **options).unwrapped


def state(s):
    return np.hstack([s.q, s.true_error])


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("action", ["residual", "torque"])
def test_it_passes_gymnasiums_checker(carry, action):
    check_env(make(carry.replace({"plant.noise.q": 1e-5}), action=action, randomise=RANDOM))


@pytest.mark.usefixtures("motion_only")
@pytest.mark.parametrize(
    "name", ["two_link_free", "servo_admittance", "lossy_network", "flexible_pair", "squeezed_carry", "wheeled_corner"]
)
def test_with_no_residual_any_scenario_runs_as_it_would(name):
    scenario = coop.load_scenario(name, {"duration": 0.3, "simulation.judge": False, "simulation.implicit": False})
    env = make(scenario, observation=state, rate=20)
    _, info = env.reset(seed=1)
    for _ in range(6):
        seen, _, terminated, truncated, _ = env.step(np.zeros(env.action_space.shape))
    result = coop.simulate(scenario.replace(info["draw"]))
    assert (terminated, truncated) == (False, True)
    assert_allclose(seen, np.r_[result.q[-1], result.error[-1]], atol=1e-6)


def test_torques_move_it_as_they_move_the_plant(carry):
    env, plant = make(carry, action="torque", rate=200, observation=state), coop.Plant(carry, 200)
    env.reset(seed=0)
    for action in np.random.default_rng(0).uniform(-1, 1, (20, 12)):
        seen, s = env.step(action)[0], plant.step(action * env.action_scale)
    assert_allclose(seen, np.r_[s.q, s.error], atol=1e-6)


@pytest.mark.usefixtures("motion_only")
def test_a_residual_is_a_push_on_its_joint(carry):
    env = make(carry.replace({"duration": 0.2}), rate=5, action_scale=10.0, observation=state)
    env.reset(seed=0)
    seen = env.step(3.0 * (np.array(env.joint_names) == "left/joint_2"))[0]  # which is clipped to 1
    pushed = coop.simulate(carry.replace({"duration": 0.2, "plant.pushes": [{"on": "left/joint_2", "torque": 10.0}]}))
    assert_allclose(seen[12:], pushed.error[-1], atol=1e-8)
    assert np.abs(seen[12:]).max() > 1e-5


def test_the_wrench_sensors_are_there_under_a_law_that_reads_none(carry):
    weight, _ = make(carry, observation=lambda s: s.wrench[:, 2::6]).reset()
    assert weight.sum() == pytest.approx(20 * 9.81)


@pytest.mark.parametrize("randomise", [RANDOM, {"robots[*].base.mass": "200:400", "duration": [0.03, 0.05]}])
def test_the_native_vector_environment_equals_gymnasiums_own(carry, randomise):
    scenario = carry.replace({"duration": 0.04, "controller.rate": 1000, "plant.noise.v": 1e-3})
    options = {"scenario": scenario, "rate": 100, "randomise": randomise}
    native, plain = (gymnasium.make_vec("coop/Carry-v0", 5, mode, **options) for mode in (None, "sync"))
    assert isinstance(native, coop.gym.CarryVectorEnv)
    assert_array_equal(native.reset(seed=7)[0], plain.reset(seed=7)[0])
    assert len({str(draw) for draw in native.draws}) == 5
    endings = 0
    for actions in np.random.default_rng(0).uniform(-1, 1, (9, 5, 12)):
        ours, theirs = native.step(actions), plain.step(actions)
        for own, other in zip(ours[:4], theirs):
            assert_array_equal(own, other)
        endings += ours[3].sum()
    assert endings >= 5
    assert native.singly is None


@pytest.mark.usefixtures("motion_only")
def test_a_draw_is_the_scenario_that_was_run(carry):
    scenario = carry.replace({"duration": 0.2, "controller.model.object_mass": 20.0})
    env = make(scenario, randomise=RANDOM, rate=5, observation=state)
    draw = env.reset(seed=3)[1]["draw"]
    assert_allclose(env.step(np.zeros(12))[0][12:], coop.simulate(scenario.replace(draw)).error[-1], atol=1e-8)
    assert env.reset()[1]["draw"] != draw
    assert env.reset(seed=3)[1]["draw"] == draw


def test_a_fall_terminates_and_a_reward_can_be_replaced(carry):
    env = make(carry, action="torque", reward=lambda s: -s.t)
    env.reset(seed=0)
    steps = [env.step(np.ones(12))]
    while not steps[-1][2]:
        steps.append(env.step(np.ones(12)))
    assert steps[0][1] == pytest.approx(-0.01)
    assert not steps[-1][3]
    assert steps[-1][4] == {"reason": "the error passed its limit"}
    assert steps[-1][0] in env.observation_space
    with pytest.raises(gymnasium.error.ResetNeeded):
        env.step(np.ones(12))


def test_what_runs_singly_says_so(carry, tmp_path, monkeypatch):
    monkeypatch.setenv("COOP_LANES", "2")
    law = "import coop\nclass Law(coop.Controller):\n    def torque(self, s):\n        print()\n        return s.q\n"
    (tmp_path / "law.py").write_text(law)
    envs = gymnasium.make_vec(
        "coop/Carry-v0", 2, scenario=carry.replace({"controller": {"type": f"{tmp_path}/law.py:Law"}})
    )
    envs.reset(seed=0)
    with pytest.warns(UserWarning, match="the law runs as Python: it calls print"):
        envs.step(np.zeros((2, 12)))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"action": "torques"}, "did you mean 'torque'"),
        ({"rate": 300}, "whole multiple"),
        ({"rate": 0}, "above 0"),
        ({"action_scale": [1, 2]}, "one number or 12"),
        ({"randomise": {"object.mas": "1:2"}}, "mass"),
        ({"observation": lambda s: s.q[0]}, "must give 1 row"),
        ({"reward": lambda s: s.q}, "a number for each"),
        ({"reward": lambda s: s.t * np.nan}, "NaN"),
    ],
)
def test_bad_input_is_named(carry, options, message):
    with pytest.raises(coop.InputError, match=message):
        env = make(carry.replace({"controller.rate": 1000}), **options)
        env.reset()
        env.step(np.zeros(12))


@pytest.mark.parametrize(("key", "value"), [("object.position[2]", 0.95), ("start.offset[2]", 0.05)])
def test_a_servos_set_point_counts_from_the_start_that_was_drawn(key, value):
    scenario, ends = coop.load_scenario("servo_admittance", {"duration": 0.5}), []
    for arguments in (
        {"scenario": scenario, "randomise": {key: [value]}},
        {"scenario": scenario.replace({key: value})},
    ):
        env = gymnasium.make("coop/Carry-v0", action="torque", observation=lambda s: s.q, **arguments)
        env.reset(seed=0)
        ends.append([env.step(np.zeros(env.action_space.shape, np.float32))[0] for _ in range(20)][-1])
    np.testing.assert_allclose(*ends, atol=1e-6)


def test_a_gain_is_not_drawn_for_a_law_that_torques_replace():
    with pytest.raises(coop.InputError, match="would do nothing"):
        gymnasium.make("coop/Carry-v0", action="torque", randomise={"controller.kp": "1:2"})


@pytest.mark.filterwarnings("ignore:.*render_mode")
def test_pictures_are_refused_with_the_type_error_after_which_stable_baselines_does_without():
    with pytest.raises(TypeError, match="draws nothing") as refusal:
        gymnasium.make("coop/Carry-v0", render_mode="rgb_array")
    assert isinstance(refusal.value, coop.InputError)


@pytest.mark.parametrize("limit", [1, 3, 5, 9, -1])
def test_a_step_limit_truncates_as_gymnasiums_own_does(carry, limit):
    options = {"scenario": carry.replace({"duration": 0.05}), "max_episode_steps": limit, "randomise": RANDOM}
    ours = gymnasium.make_vec("coop/Carry-v0", 2, **options)
    theirs = gymnasium.make_vec("coop/Carry-v0", 2, vectorization_mode="sync", **options)
    assert_array_equal(ours.reset(seed=1)[0], theirs.reset(seed=1)[0])
    for step in range(14):
        if step == 2:
            for envs in (ours, theirs):
                envs.reset(options={"reset_mask": np.array([True, False])})
        actions = np.full(ours.action_space.shape, 0.1, np.float32)
        for own, expected in zip(ours.step(actions)[:4], theirs.step(actions)):
            assert_array_equal(own, expected)
