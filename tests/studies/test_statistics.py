"""Intervals that cover as often as they say, and a best that is not named by chance."""

import numpy as np
import pytest
from scipy import stats

import coop
from coop.studies.comparison import statistics
from coop.studies.sampling.plan import make_plan


@pytest.mark.parametrize(("events", "count"), [(0, 100), (3, 100), (7, 7), (1, 1)])
def test_rates_have_the_exact_interval(events, count):
    found = statistics.rate(events, count)
    assert (found.low, found.high) == pytest.approx(tuple(stats.binomtest(events, count).proportion_ci()), abs=1e-9)


def shared_tail(random, size):
    """Two laws on the same heavy-tailed draws, of which the second is mostly the better."""
    return random.lognormal(0, 2, size) * (random.lognormal(0, 0.3, size) - random.lognormal(-0.5, 0.3, size))


FAMILIES = {  # how each is drawn, and its true mean
    "lognormal, σ = 2": (lambda random, size: random.lognormal(0, 2, size), np.exp(2)),
    "lognormal, σ = 1": (lambda random, size: random.lognormal(0, 1, size), np.exp(0.5)),
    "above a floor": (lambda random, size: 100 + random.lognormal(0, 2, size), 100 + np.exp(2)),
    "negative": (lambda random, size: -random.lognormal(0, 2, size), -np.exp(2)),
    "exponential": (lambda random, size: random.exponential(1, size), 1),
    "Weibull": (lambda random, size: random.weibull(0.5, size), 2),
    "Pareto": (lambda random, size: random.pareto(2, size), 1),
    "paired, one tail shared": (shared_tail, np.exp(2.045) * (1 - np.exp(-0.5))),
    "paired, a tail each": (lambda random, size: random.lognormal(0, 2, (*size, 2)) @ [1, -0.5], np.exp(2) / 2),
}


def coverage_and_widths(samples, truth):
    """The widths are over Student's."""
    ends = np.array([(found.low, found.high) for found in map(statistics.mean, samples)])
    low, high = stats.ttest_1samp(samples, 0, axis=1).confidence_interval()
    return np.mean((ends[:, 0] < truth) & (truth < ends[:, 1])), np.ptp(ends, axis=1) / (high - low)


@pytest.mark.parametrize("family", FAMILIES)
def test_twenty_draws_of_a_long_tail_are_covered(family):
    draw, truth = FAMILIES[family]
    covered, _ = coverage_and_widths(draw(np.random.default_rng(3), (1500, 20)), truth)
    assert 0.9 <= covered < 0.99


@pytest.mark.parametrize(("count", "widest"), [(5, 1.001), (20, 1.3), (100, 1.05)])
def test_normal_draws_are_covered_about_as_by_students_interval(count, widest):
    covered, widths = coverage_and_widths(np.random.default_rng(4).normal(3, 1, (1500, count)), 3)
    assert 0.935 < covered < 0.985
    assert np.median(widths) < widest


def test_counts_and_round_off_are_not_taken_for_a_long_tail():
    random = np.random.default_rng(5)
    counts = random.poisson(0.6, (50, 20)) + 1e-14 * random.random((50, 20))
    assert coverage_and_widths(counts, 0.6)[1].max() < 1.001
    assert statistics.mean(np.full(30, 7.0)) == statistics.Estimate(7.0, 7.0, 7.0, 30)


def test_a_normal_sample_has_about_students_interval_at_any_scale():
    x = np.random.default_rng(1).normal(3, 1, 100)
    low, high = stats.ttest_1samp(x, 0).confidence_interval()
    for scale in (1e-200, 1, 1e200):
        found = statistics.mean(np.append(x * scale, np.nan))
        assert (found.low / scale, found.high / scale, found.count) == pytest.approx((low, high, 100), abs=0.02)


def study(scenario, values, unstable=()):
    """Of laws whose RMS errors are given. `unstable` has pairs of a label and a draw."""
    laws = {}
    for label, own in values.items():
        laws[label] = coop.Sweep(scenario, make_plan({"object.mass": "1:2"}, len(own), 0))
        for draw, value in enumerate(own):
            verdict = "unstable" if (label, draw) in unstable else "stable"
            laws[label].enter(draw, {"status": "completed", "verdict": verdict, "feasible": True, "rms_error": value})
    return coop.MonteCarlo(scenario, laws, ["rms_error"])


def test_of_equal_laws_one_is_rarely_named_best_and_pairing_finds_a_small_lead(carry):
    random, named, found = np.random.default_rng(2), 0, 0
    for _ in range(150):
        shared = random.lognormal(size=20)  # what the draw does to every law
        named += study(carry, {k: shared * random.lognormal(0, 0.3, 20) for k in "abc"}).best() is not None
        close = {k: shared * random.lognormal(lead, 0.02, 20) for k, lead in zip("abc", (0, -0.1, 0))}
        found += study(carry, close).best() == "b"
    assert named <= 0.05 * 150 and found >= 0.95 * 150


def test_a_law_that_fails_once_is_marked_and_not_best_however_small_its_mean(carry):
    base = np.linspace(1, 2, 10)
    found = study(carry, {"fragile": base / 100, "good": base, "poor": 2 * base}, [("fragile", 9)])
    assert (found.best(), found.marked("fragile")) == ("good", "fragile†")
    assert found.mean("fragile", "rms_error").value == pytest.approx(base[:9].mean() / 100)
    assert found.difference("fragile", "good", "rms_error").count == 9
    assert "n = 9" in found.table()[-1][1] and "fragile on 1" in found.sentence()
    assert "leave out" in found.warnings()[0]


def test_no_best_from_few_draws_a_tiny_lead_or_no_rival(carry):
    base = np.linspace(1, 2, 10)
    assert study(carry, {"a": base[:5], "b": 9 * base[:5]}).best() is None
    assert study(carry, {"a": base, "b": 1.001 * base}).best() is None
    assert study(carry, {"a": base, "b": 2 * base}, [("b", 0)]).best() is None
    assert "none has a value on every sample" in study(carry, {"a": base[:1]}, [("a", 0)]).sentence()


def test_round_off_does_not_set_the_unit_of_a_row(carry):
    found = study(carry, {"a": np.full(3, 2e-14), "b": np.full(3, 7.0)})
    (row,) = [row for row in found.table() if row[0].startswith("RMS error") or row[0].startswith("IAE")][:1]
    assert "10⁻" not in row[0] and row[2].startswith("7.00")
