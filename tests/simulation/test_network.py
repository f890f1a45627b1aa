"""Agents: what they can know and when, and the verdicts on a network."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.optimize import brentq
from scipy.special import lambertw

import coop
from tests.simulation.test_actuators import growth
from tests.support import ROOT

PAIR = (3 + np.sqrt(5)) / 2  # λ_max(L + B) of two robots, one of them informed
CHAIN = np.linalg.eigvalsh([[2, -1, 0], [-1, 2, -1], [0, -1, 1]])[-1]


def sliders(network, **tables):
    """Three robots that touch nothing, so that only messages join them."""
    robots = [
        {"name": name, "model": "pp", "base": {"type": "fixed", "pose": [0, 2 * i, 0]}} for i, name in enumerate("abc")
    ]
    chain = {"edges": [["a", "b"], ["b", "c"]], "informed": ["a"]}
    return coop.load_scenario({"duration": 1.0, "robots": robots, "network": chain | network, **tables})


class Relay(coop.Agent):
    """Each slides to the largest place that it has heard of."""

    signals = ("age", "heard")

    def message(self, s):
        return s.reference.q[:1] if s.informed else np.array([s.messages.max(initial=0.0)])

    def torque(self, s):
        self.age, self.heard = s.ages[0] if len(s.ages) else -1.0, len(s.senders)
        return s.bias + np.array([200.0, 100.0]) * (np.r_[self.message(s), 0] - s.q) - 40 * s.v


class Flock(coop.Agent):
    """v̇ = −gain (L + B) v(t − τ), beside a weak spring and damper of each robot's own."""

    gain = 10.0

    def message(self, s):
        return s.v

    def torque(self, s):
        pull = (s.messages - s.echo).sum(axis=0) - s.informed * s.echo if len(s.echo) else 0.0
        return s.bias + s.mass_matrix @ (self.gain * pull - s.q - 0.5 * s.v)


STEP = {"type": "joints", "formulas": {"joint_1": "0.1*step(t - 0.203)"}}
UNJUDGED = {"judge": False, "output_step": 0.001}


@pytest.mark.parametrize("control_rate", [None, 1000.0])
def test_an_agent_cannot_react_before_a_message_could_have_reached_it(control_rate):
    """a sends the news at 0.21 s, and b has it at 0.265 s. b sends it at 0.27 s, and c has it at 0.325 s."""
    tables = {"reference": STEP, "simulation": UNJUDGED, "controller": {"rate": control_rate}}
    result = coop.simulate(sliders({"delay": 0.055, "rate": 100.0}, **tables), controller=Relay)
    assert_allclose(result.t[(result.tau[:, ::2] != 0).argmax(axis=0)], [0.203, 0.265, 0.325], atol=1e-9)


@pytest.mark.usefixtures("motion_only")
@pytest.mark.parametrize("law", ["consensus", "leader_follower"])
def test_a_built_in_agent_learns_nothing_from_the_team_that_it_is_simulated_with(carry, law):
    """At the tick at which the leader first acts, the object has not yet moved the follower's joints."""
    network, torques = {"delay": 0.05}, []
    for size in (0.0, 0.01):
        step = {"type": "formula", "position": [0, f"{size}*step(t - 0.1)", 0]}
        changes = {"network": network, "controller": {"type": law, "rate": 100.0}, "reference": step}
        torques.append(coop.simulate(carry.replace(changes | {"simulation.judge": False, "duration": 0.2})).tau)
    differs = torques[0] != torques[1]
    leader, follower = (columns.any(axis=1).argmax() for columns in (differs[:, :6], differs[:, 6:]))
    assert 10 <= leader < follower


def test_only_the_informed_see_the_reference():
    class Nosy(coop.Agent):
        def torque(self, s):
            return s.reference.q

    with pytest.raises(coop.ControllerError, match=r"on b, .* not in network.informed"):
        coop.simulate(sliders({}), controller=Nosy)


def test_messages_are_lost_at_their_share_and_by_the_seed():
    def ages(seed):
        tables = {"simulation": UNJUDGED, "plant": {"seed": seed}, "duration": 2.0}
        result = coop.simulate(sliders({"delay": 0.002, "loss": 0.3}, **tables), controller=Relay)
        return np.array([result.arrays[f"signal_age_{name}"][50:] for name in "ac"])

    first = ages(0)
    assert first.min() == pytest.approx(0.002)
    assert np.mean(first > 0.0025) == pytest.approx(0.3, abs=0.025)
    assert abs(np.corrcoef(first)[0, 1]) < 0.1  # b's two edges lose different ones
    assert_array_equal(ages(0), first)
    assert (ages(1) != first).any()


def consensus(carry, delay, **changes):
    return carry.replace({"controller": {"type": "consensus"}, "network.delay": delay} | changes)


def test_simulated_consensus_meets_its_delay_bound():
    scenario = coop.load_scenario("consensus_chain").replace(
        {"reference": {"offset": [1e-5, 0, 0]}, "network.rate": None, "duration": 3.0, "simulation.judge": False}
    )

    def measured(delay):
        result = coop.simulate(scenario.replace({"network.delay": delay, "controller.kp": 20, "controller.kd": 20}))
        return growth(result.t, result.internal_wrench[:, 1, 0] + result.internal_wrench[:, 0, 0] / 2)

    bound = np.pi / (2 * 10 * CHAIN)
    assert measured(0.97 * bound) < 0 < measured(1.03 * bound)


@pytest.mark.parametrize("share", [0.97, 1.03])
def test_its_verdict_and_its_rate_are_those_of_the_delay_equation(carry, share):
    delay = share * np.pi / (2 * 10 * PAIR)
    age = delay + 0.0005  # at 1 kHz
    summary = coop.simulate(consensus(carry, delay, duration=1.0, reference={})).summary
    assert summary.verdict == ("stable" if share < 1 else "unstable")
    assert summary.growth_rate == pytest.approx(lambertw(-10 * PAIR * age).real / age, abs=0.005)


@pytest.mark.no_cover
def test_consensus_on_its_own_present_estimate_bears_any_delay(carry):
    scenario = consensus(carry, 0.3, duration=1.0, **{"controller.own_delay": False})
    assert coop.simulate(scenario).summary.verdict == "stable"


def flock_growth(gain, period, late):
    """Exactly, from message to message, when each is `late` periods on its way."""
    from scipy.linalg import expm

    step, rates = expm(np.array([[0, 1, 0], [-1, -0.5, 1], [0, 0, 0]]) * period), []
    for value in np.linalg.eigvalsh([[2, -1, 0], [-1, 2, -1], [0, -1, 1]]):
        matrix = np.eye(2 + late, k=-1)
        matrix[:2, :2] = step[:2, :2]
        matrix[:2, -1] -= gain * value * step[:2, 2]
        rates.append(np.log(np.abs(np.linalg.eigvals(matrix)).max()) / period)
    return max(rates)


@pytest.mark.parametrize(("rate", "late"), [(200.0, 8), (100.0, 3), (20.0, 0), (20.0, 1)])
@pytest.mark.parametrize("share", [0.93, 1.07])
def test_verdicts_with_sampled_messages_are_never_wrong(rate, late, share):
    critical = brentq(flock_growth, 1, 100, args=(1 / rate, late))
    tables = {"controller": {"gain": share * critical}, "duration": 2.0}
    summary = coop.simulate(sliders({"rate": rate, "delay": late / rate}, **tables), controller=Flock).summary
    coarse = ["undecided"] * (rate < 100)  # then there are no poles, and a twin may die away too slowly
    assert summary.verdict in (["stable", *coarse] if share < 1 else ["unstable"])


@pytest.mark.no_cover
def test_lost_messages_leave_the_verdict_to_a_twin(carry):
    for delay, verdict in ((0.02, "stable"), (0.08, "unstable")):
        scenario = consensus(carry, delay, **{"network.loss": 0.2, "network.rate": 100.0})
        assert coop.simulate(scenario).summary.verdict == verdict
    found = coop.stability(scenario)
    assert not len(found.poles)
    assert "lost at random" in found.notes[0]


def test_a_follower_has_the_decentralised_poles_whatever_is_lost(carry):
    network, still = {"delay": 0.1, "loss": 0.5}, carry.replace({"reference": {}})
    follower = coop.stability(still.replace({"controller.type": "leader_follower", "network": network}), time=0)
    central = coop.stability(still.replace({"controller.type": "decentralised"}), time=0)
    assert_allclose(np.sort(follower.poles.real), np.sort(central.poles.real), atol=1e-3)


def test_a_team_that_is_never_told_the_reference_is_off_target(carry):
    summary = coop.simulate(carry.replace({"controller.type": "leader_follower", "network.edges": []})).summary
    assert (summary.on_target, summary.outcome) == (False, "left_reference")
    assert any("can reach left" in warning for warning in summary.warnings)


def test_an_agent_in_a_file_is_swept_over_the_network(carry):
    law = {"type": f"{ROOT}/examples/05_own_agent.py:Together", "rate": 100.0}
    changes = {"controller": law, "network.informed": ["right", "left"], "reference.offset": [0.01, 0, 0]}
    scenario, delays = carry.replace(changes | {"duration": 0.5, "network.loss": 0.1}), [0.2, 0.0, 0.05]
    scenario = scenario.replace({"simulation.judge": False, "controller.model.link_mass_scale": 1.1})
    table = coop.sweep(scenario, {"network.delay": delays}, jobs=1)
    singles = [coop.simulate(scenario.replace({"network.delay": delay})).summary.rms_error for delay in delays]
    assert_allclose(table["rms_error"], singles, rtol=1e-9)


def test_a_message_that_changes_size_is_named():
    class Growing(Relay):
        def message(self, s):
            return np.zeros(1 + (s.t > 0.1))

        def torque(self, s):
            self.age = self.heard = 0
            return s.bias

    with pytest.raises(coop.ControllerError, match="has 2 numbers, but had 1"):
        coop.simulate(sliders({"rate": 100.0}), controller=Growing)
