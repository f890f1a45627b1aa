"""A run's Summary: its three answers (stable, on target, feasible) and its figures."""

import dataclasses
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from coop.wording import MIXED_UNITS, figure

FORMAT_VERSION = 1
NOTHING_TO_CHECK = "no limit is known and nothing can collide, so there is nothing to check"  # a `feasible_caveat`
TOUCHING = 1e-4  # m
NO_PEAK = 1e-6  # a smaller force, torque or speed is rounding
NO_ERROR = 1e-6  # m and rad: likewise, an error
STABLE = "Stable"
ON_TARGET = "On target"
FEASIBLE = "Feasible"


@dataclass(frozen=True)
class RunAnswer:
    """One of a run's three answers."""

    question: str
    reply: str  # yes, no, undecided or not applicable
    reasons: list[str]  # sentences, the most telling first. Each can be read without the others

    @property
    def explanation(self) -> str:
        return " ".join(self.reasons)

    def __str__(self) -> str:
        return f"{self.question}: {self.reply}. {self.explanation}".rstrip()


@dataclass(frozen=True)
class Check:
    """One limit of one joint or robot, or the clearance between two things."""

    kind: str
    subject: str
    time: float  # when it was worst; for a collision, when that began
    ok: bool
    used: float | None = None  # the share of the limit
    clearance: float | None = None  # m, negative for an overlap
    value: float | None = None  # at its worst, in `unit`
    limit: float | None = None
    unit: str | None = None

    def to_dict(self) -> dict[str, Any]:
        return {key: value for key, value in vars(self).items() if value is not None}

    def is_with_any(self, obstacles: Iterable[object]) -> bool:
        """Whether it is of a collision with one of the named obstacles, or with a part of one that is a world."""
        return self.kind == "collision" and any(f" and {name}/" in f"{self.subject}/" for name in obstacles)

    def rank(self) -> tuple[int, float]:
        """Worst first: collisions as they come, then the shares of the limits, then the clearances."""
        if self.used is not None:
            return (2 if self.ok else 1), -self.used
        if self.ok:
            return 3, self.clearance or 0.0
        return 0, self.time

    @property
    def label(self) -> str:
        """The kind in words."""
        if self.kind == "collision" and self.ok:
            return "clearance"
        if self.kind == "torque" and self.unit == "N":
            return "force"
        return self.kind.replace("_", " ")

    @property
    def amount(self) -> str:
        """The share or the clearance, in words."""
        if self.used is None:
            gap = self.clearance or 0.0
            if not self.ok:
                return f"{-gap:.3g} m deep"
            return f"{gap:.3g} m" if gap > TOUCHING else "touching"
        if not self.used < 1e3:
            return "over 10⁵ %"
        decimals = 2 if 0.995 <= self.used < 1.005 else 0  # so that 100 % does not hide which side it is on
        return f"{100 * self.used:.{decimals}f} %"

    @property
    def detail(self) -> str:
        if self.value is None or self.limit is None:
            return ""
        value = self.value if abs(self.value) >= NO_PEAK or not self.ok else 0.0
        if self.kind == "tipping":
            return f"a margin of {value:.3g} m"
        if self.kind == "position":
            return f"{value:.3g} {self.unit}, with its limit at {self.limit:.4g}"
        return f"{value:.4g} of {self.limit:.4g} {self.unit}"

    def cells(self) -> list[str]:
        """A row of a table."""
        return [
            "ok" if self.ok else "FAILS",
            self.label,
            self.subject,
            self.amount,
            f"t = {self.time:.2f} s",
            self.detail,
        ]

    def headline(self) -> str:
        """A short sentence, for the worst of a run's checks."""
        when = f"at {self.time:.2f} s"
        if self.used is None:
            return f"{'Least clearance' if self.ok else 'Collision'}: {self.subject}, {self.amount} {when}."
        if self.kind == "grasp":
            return f"Grasp not reached: {self.subject}, {when}."
        if self.kind == "friction" and self.used == 1 and not self.ok:
            return f"Grip lost: {self.subject}, {when}."
        heading = "Tightest limit" if self.ok else "Limit exceeded"
        return f"{heading}: {self.label} of {self.subject}, {self.amount} {when}."

    def sentence(self) -> str:
        when = f"at t = {self.time:.2f} s"
        if self.used is None:
            return f"{self.subject} {'are nearest' if self.ok else 'collide'} {when} ({self.amount})"
        if self.kind == "grasp":
            return f"{self.subject} has not reached its grasp {when}"
        if self.kind == "friction" and self.used == 1 and not self.ok:
            return f"{self.subject} loses its grip {when}, having used all of its friction cone"
        limit = {"position": "range", "friction": "friction cone"}.get(self.kind, f"{self.label} limit")
        sentence = f"{self.subject} uses {self.amount} of its {limit} {when}"
        return f"{sentence} ({self.detail})" if self.detail else sentence


@dataclass(frozen=True)
class Event:
    """Something that happened to an arm, a joint or the object."""

    kind: str  # push, effect, grasp, release, missed, lost, slip, stick, tip, lift_off, touch, landing or stop
    subject: str  # an arm, a joint, an obstacle, `floor` or `object`
    time: float
    text: str
    speed: float | None = None  # m/s, of a landing
    pad: bool = False  # whether the subject is an arm's pad, and not what the object rests on

    def sentence(self) -> str:
        return f"{self.text} at t = {self.time:.3f} s"


@dataclass(frozen=True)
class Summary:
    """The keys of summary.json as attributes, such as `verdict`, `feasible` and `max_error`; see docs/results.md.

    Peaks are over every step. With no object, errors are the largest joint error. A field that a stored result
    lacks has its default, so each new field has one. A key that only an earlier release wrote is kept in `retired`,
    and is an attribute too.
    """

    status: str  # completed, diverged, or stopped: the solver gave up, or the law failed
    end_time: float
    verdict: str  # stable, unstable or undecided
    growth_rate: float | None
    max_error: float
    final_error: float
    max_grasp_gap: float
    max_angle_error: float
    rms_error: float
    settling_time: float | None
    effort: float | None
    peak_grasp_force: float
    peak_internal_force: float
    min_tip_margin: float | None
    peak_deflection: float  # of any beam's tip
    limit_violations: int
    reason: str | None  # why it ended early, or why a verdict is withheld
    open_loop: bool
    method: str
    steps: int
    warnings: list[str] = field(default_factory=list)
    versions: dict[str, str] = field(default_factory=dict)
    format_version: int = FORMAT_VERSION
    outcome: str | None = None  # what became of the run; None in results from before there were outcomes
    grows: str | None = None  # in words
    oscillation: float | None = None  # the amplitude of a limit cycle or of chatter, in m or rad
    lyapunov_rises: list[list[float]] | None = None  # [from, to, by how much]; None unless the law has a V of its own
    feasible: bool | None = None  # None if it was not judged, or cannot be told
    feasible_caveat: str | None = None  # what the checks alone do not say
    checks: list[Check] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)  # on what was checked, and what could not be
    peak_arm_torque: float | None = None  # N·m. These four are None in results from before they were kept apart
    peak_arm_force: float | None = None  # N, on an arm's sliding joint
    peak_base_force: float | None = None  # N
    peak_base_torque: float | None = None  # N·m
    events: list[Event] = field(default_factory=list)
    window: list[float] | None = None  # of the errors but the final one, the efforts and what follows; None for all
    iae: float | None = None  # ∫ |e| dt. These are None if the run ended before the window, or is from before them
    itae: float | None = None  # ∫ t |e| dt
    rms_angle_error: float | None = None
    chattering: float | None = None  # Σ |Δτ| per second
    rms_internal_force: float | None = None
    arm_effort: float | None = None
    base_effort: float | None = None
    law_metrics: dict[str, float | None] = field(default_factory=dict)  # the law's own
    on_target: bool | None = None  # over the last tenth of the run; None in open loop
    amplification: float | None = None  # the most that a small disturbance grew, in the run or in its continuation
    growth_rate_estimated: bool | None = None  # whether `growth_rate` is a measured slope, and not a pole
    late_error: float | None = None  # m and rad: the largest over the last tenth. None if the run ended early
    late_angle_error: float | None = None
    target_bounds: list[float] | None = None  # `metrics.target` and `.target_angle`, which those are held to
    messages_sent: int | None = None  # by all agents. None unless the network has a rate
    retired: dict[str, Any] = field(default_factory=dict)

    if not TYPE_CHECKING:  # or every misspelt attribute would pass the type checks

        def __getattr__(self, name: str) -> Any:
            retired = vars(self).get("retired", {})
            if name not in retired:
                raise AttributeError(f"this summary has no {name!r}")
            return retired[name]

    def to_dict(self) -> dict[str, Any]:
        """The content of summary.json."""
        own = dataclasses.asdict(self)
        own["checks"] = [check.to_dict() for check in self.checks]
        retired = own.pop("retired")
        return {"format_version": self.format_version, **own, **retired}

    @classmethod
    def from_dict(cls, stored: dict[str, Any]) -> "Summary":
        """From the content of summary.json, `stored` by this release or an earlier one."""

        def known(kind: Any, table: dict[str, Any]) -> dict[str, Any]:
            return {item.name: table[item.name] for item in dataclasses.fields(kind) if item.name in table}

        checks = [Check(**known(Check, check)) for check in stored.get("checks", ())]
        events = [Event(**known(Event, event)) for event in stored.get("events", ())]
        own = known(cls, stored)
        retired = {key: value for key, value in stored.items() if key not in own}
        own.update(checks=checks, events=events, retired=retired)
        return cls(**own)

    @property
    def in_window(self) -> str:
        """The window as the end of a phrase; empty if it is the whole run, or was never reached."""
        if not self.window or self.iae is None:
            return ""
        return f" from t = {self.window[0]:g} to {min(self.window[1], self.end_time):.4g} s"

    def peaks(self) -> list[tuple[str, float, str]]:
        """The name, size and unit of each peak of the motors that is not zero."""
        peaks = [
            ("arm torque", self.peak_arm_torque, "N·m"),
            ("arm force", self.peak_arm_force, "N"),
            ("base force", self.peak_base_force, "N"),
            ("base torque", self.peak_base_torque, "N·m"),
        ]
        return [(name, value, unit) for name, value, unit in peaks if value and value > NO_PEAK]

    def worst_checks(self, most_failed: int, obstacles: Iterable[object] = ()) -> list[Check]:
        """Those that fail, up to a number, and the worst of each other kind, and with any of the named obstacles."""
        names = set(obstacles)

        def group(check: Check) -> tuple[str, bool]:
            return check.label, check.is_with_any(names)

        shown = [check for check in self.checks if not check.ok][:most_failed]
        for check in self.checks:
            if group(check) not in map(group, shown):
                shown.append(check)
        return shown

    def answers(self) -> list[RunAnswer]:
        """Whether the run is stable, on target and feasible, in words. One that does not apply is left out."""
        answers = (self.stability_answer(), self.target_answer(), self.feasibility_answer())
        return [answer for answer in answers if answer]

    def sentence(self) -> str:
        """The three answers on one line. `print(summary)` gives each a line of its own."""
        return " ".join(map(str, self.answers()))

    def __str__(self) -> str:
        return "\n".join(map(str, self.answers()))

    def stability_answer(self) -> RunAnswer:
        if self.status == "stopped":
            stopped = f"The run stopped at t = {self.end_time:.3f} s."
            why = f"That says nothing of stability: {self.reason}."
            return RunAnswer(STABLE, "undecided", [stopped, why])
        if self.open_loop and self.status == "completed":
            return RunAnswer(STABLE, "not applicable", ["The run is in open loop."])
        reply = {"stable": "yes", "unstable": "no", "undecided": "undecided"}[self.verdict]
        return RunAnswer(STABLE, reply, self._stability_reasons())

    def _stability_reasons(self) -> list[str]:
        growth = f"{self.grows or 'the error'} grows{self._rate()}"
        cause = f"; {growth}" if self.growth_rate is not None or self.grows else ""
        if self.status == "diverged":
            return [f"The run diverged at t = {self.end_time:.3f} s.", f"It ended because {self.reason}{cause}."]
        if self.outcome == "left_reference":
            return [f"The run ends up to {self._late_errors()} from its reference, since {self.reason}."]
        if self.outcome == "dropped":
            cause = "" if self.growth_rate is None else cause
            return ["The robots lose hold of the object.", f"It is lost because {self.reason}{cause}."]
        if self.outcome == "limit_cycle":
            cycle = f"The error ends in a limit cycle of {self._swing()}."
            return [cycle, f"On the way, {growth}."] if cause else [cycle]
        if self.verdict == "unstable":
            detail = f", {self.reason}" if self.reason else ""
            return [f"{growth[0].upper()}{growth[1:]}{detail}."]
        if self.verdict == "undecided":
            return [f"No verdict on stability: {self.reason}."] if self.reason else []
        condition = f" {self.reason}" if self.reason else ""
        return [f"After a disturbance the error dies away{self._rate()}{condition}.", *self._what_is_left()]

    def _what_is_left(self) -> list[str]:
        """Of the error of a stable loop."""
        if self.outcome == "steady_error":
            return [f"A steady error of {self._late_errors()} is left."]
        if self.outcome == "chatter":
            return [f"A chatter of {self._swing()} is left."]
        if self.outcome == "driven":
            return ["The error is driven, and does not settle."]
        if self.outcome == "settling" and max(self._late_by_unit().values()) > NO_ERROR:
            return ["The error has not yet settled."]
        return []

    def _rate(self) -> str:
        """The growth rate's size, as the end of a phrase; empty if there is none."""
        if self.growth_rate is None:
            return ""
        if self.growth_rate_estimated:
            return f" at about {figure(abs(self.growth_rate))} per second"
        return f" at {figure(abs(self.growth_rate), digits=4)} per second"

    def _late_by_unit(self) -> dict[str, float]:
        if self.late_error is None or self.late_angle_error is None:
            return {"m" if self.peak_grasp_force else f"({MIXED_UNITS})": self.final_error}
        return {"m": self.late_error, "rad": self.late_angle_error}

    def _late_errors(self, digits: int = 2) -> str:
        """Such as "0.01 m and 0.2 rad", without one that is only rounding."""
        errors = self._late_by_unit()
        least = min(NO_ERROR, max(errors.values()))
        return " and ".join(f"{figure(size, digits=digits)} {unit}" for unit, size in errors.items() if size >= least)

    def _swing(self) -> str:
        """The amplitude of the oscillation. It has a unit if only the position or only the angle errs by that much."""
        size = self.oscillation or 0.0
        units = [unit for unit, error in self._late_by_unit().items() if error > size / 2]
        unit = units[0] if len(units) == 1 else f"({MIXED_UNITS})"
        return f"±{figure(size, digits=2)} {unit}"

    def target_answer(self) -> RunAnswer | None:
        """None in open loop, and for a result from before there was this answer."""
        if self.on_target is None:
            return None
        if self.late_error is None or self.target_bounds is None:
            return RunAnswer(ON_TARGET, "no", ["The run ended early."])
        target, target_angle = self.target_bounds
        bounds = f"{target:g} m and {target_angle:g} rad"
        if self.on_target:
            return RunAnswer(ON_TARGET, "yes", [f"It ends within {bounds} of its reference."])
        miss = f"It ends up to {self._late_errors(digits=3)} from its reference."
        rule = f"The target is {bounds} over the last tenth of the run (metrics.target and .target_angle)."
        return RunAnswer(ON_TARGET, "no", [miss, rule])

    def target_miss(self) -> str:
        """Why a run is not on target, as the end of a sentence."""
        if self.late_error is None or self.late_angle_error is None or self.target_bounds is None:
            return "the run ended early"
        target, target_angle = self.target_bounds
        misses = []
        if self.late_error > target:
            misses.append(f"{self.late_error:.3g} m (metrics.target = {target:g})")
        if self.late_angle_error > target_angle:
            misses.append(f"{self.late_angle_error:.3g} rad (metrics.target_angle = {target_angle:g})")
        return f"over the last tenth of the run the error reaches {' and '.join(misses)}"

    def feasibility_answer(self) -> RunAnswer | None:
        """None for a result from before there was this answer."""
        caveat = self.feasible_caveat
        if self.feasible is None:
            return RunAnswer(FEASIBLE, "undecided", [f"The checks cannot decide: {caveat}."]) if caveat else None
        if not self.feasible:
            return RunAnswer(FEASIBLE, "no", self._failures())
        reasons = [self.checks[0].headline() if self.checks else "There is nothing to check."]
        if caveat:
            reasons.append(f"The checks have a gap: {caveat}.")
        return RunAnswer(FEASIBLE, "yes", reasons)

    def _failures(self) -> list[str]:
        failed = [check for check in self.checks if not check.ok]
        if not failed:
            return [f"No check fails, but {self.feasible_caveat}."]
        return [failed[0].headline()]
