"""What `coop run` prints of a run: its three answers, and then what matters for this run."""

from coop.analysis import lyapunov
from coop.cli.printing import print_notes, print_table, print_text, print_warnings, width
from coop.control.registry import BUILT_IN
from coop.result import Result
from coop.scenario.scenario import Scenario
from coop.studies.rows.metrics import LEAST_FORCE, error_noise, unit_of
from coop.summary import Check, RunAnswer, Summary
from coop.views.common.metrics import error_units
from coop.views.common.remarks import remarks_on
from coop.wording import counted, enumerated, figure

MOST_EVENTS = 6
MOST_FAILURES = 6
GRIPPER_NOTE = "counted as gripper"  # how the note begins that nearly every carry has
TORQUE_NOTE = "no torque limit is known"
TORQUE_CAVEAT = "no known torque limit"

Row = tuple[str, str]


def print_summary(result: Result, verbose: bool) -> None:
    """Without `verbose`, the last line says what is left out."""
    summary = result.summary
    warnings, notes = remarks_on(result.scenario, summary.warnings, summary.notes)
    checks = summary.checks
    events = summary.events
    shown_notes = notes
    rows = [*_error_rows(result), *_peak_rows(result), *_law_rows(summary)]
    if verbose:
        rows = [*_title_rows(result.scenario), *rows, *_metric_rows(result), *_solver_rows(summary)]
    else:
        checks = [check for check in checks if not check.ok][:MOST_FAILURES]
        events = events[:MOST_EVENTS]
        shown_notes = [note for note in notes if not _is_routine(note, summary)]

    _print_answers(summary.answers())
    _print_section("", rows)
    _print_section(_checks_heading(checks, summary), [check.cells() for check in checks])
    _print_section("Events:", [(f"t = {event.time:.3f} s", event.text) for event in events])
    print()
    if summary.lyapunov_rises and (verbose or _is_in_doubt(result)):
        print_text(lyapunov.in_words(summary.lyapunov_rises))
    print_warnings(warnings)
    print_notes(shown_notes)
    if not verbose:
        left_out = {
            "check": len(summary.checks) - len(checks),
            "event": len(summary.events) - len(events),
            "note": len(notes) - len(shown_notes),
        }
        more = [counted(count, noun) for noun, count in left_out.items() if count]
        print_text(f"--verbose adds {enumerated([*more, 'more metrics'])}.")


def _print_answers(answers: list[RunAnswer]) -> None:
    """A line each, with as many of its reasons as fit. The other reasons follow, below all three."""
    later = []
    for answer in answers:
        line = f"{answer.question}: {answer.reply}."
        reasons = list(answer.reasons)
        while reasons and len(f"{line} {reasons[0]}") <= width():
            line += f" {reasons.pop(0)}"
        print(line)
        if reasons:
            later.append(" ".join(reasons))
    if later:
        print()
    for paragraph in later:
        print_text(paragraph)


def _print_section(heading: str, rows: list[Row] | list[list[str]]) -> None:
    if not rows:
        return
    print()
    if heading:
        print(heading)
    print_table(rows)


def _checks_heading(shown: list[Check], summary: Summary) -> str:
    if len(shown) == len(summary.checks):
        return "Checks, the worst first:"
    failures = sum(not check.ok for check in summary.checks)
    return f"Failed: {failures} of {counted(len(summary.checks), 'check')}, the worst first:"


def _is_in_doubt(result: Result) -> bool:
    """Whether its law may be at fault. A built-in one's V rises under any sampling, and that does no harm."""
    return result.summary.verdict != "stable" or result.scenario.controller.type not in BUILT_IN


def _is_routine(note: str, summary: Summary) -> bool:
    """Whether it casts no doubt on the result, or none that the answers do not."""
    if note.startswith(TORQUE_NOTE):
        return TORQUE_CAVEAT in (summary.feasible_caveat or "")
    return note.startswith(GRIPPER_NOTE)


def _title_rows(scenario: Scenario) -> list[Row]:
    if not scenario.title:
        return []
    overrides = scenario.origin.overrides
    if overrides and "title" not in overrides:
        return [("scenario", f"changed from “{scenario.title}”")]
    return [("scenario", scenario.title)]


def _error_rows(result: Result) -> list[Row]:
    if not result.has_target:
        return []
    summary = result.summary
    noise = error_noise(result.scenario)
    largest = figure(summary.max_error, noise)
    final = figure(summary.final_error, noise)
    if result.scenario.object is None:
        largest_unit, final_unit = error_units(result)
        return [
            ("joint error", f"{largest} {largest_unit} at most{summary.in_window}, {final} {final_unit} at the end")
        ]
    return [
        ("position error", f"{largest} m at most{summary.in_window}, {final} m at the end"),
        ("angle error", f"{figure(summary.max_angle_error, noise)} rad at most{summary.in_window}"),
    ]


def _peak_rows(result: Result) -> list[Row]:
    summary = result.summary
    rows = [(name, f"{figure(value)} {unit} at most") for name, value, unit in summary.peaks()]
    if result.scenario.object is not None:
        rows.append(("grasp force", f"{figure(summary.peak_grasp_force, LEAST_FORCE)} N at most"))
        rows.append(("internal force", f"{figure(summary.peak_internal_force, LEAST_FORCE)} N at most"))
    if summary.max_grasp_gap >= error_noise(result.scenario):
        rows.append(("grasp gap", f"{figure(summary.max_grasp_gap)} m at most"))
    if summary.peak_deflection:
        rows.append(("deflection", f"{figure(summary.peak_deflection)} m at most, at a link's tip"))
    return rows


def _law_rows(summary: Summary) -> list[Row]:
    metrics = summary.law_metrics.items()
    return [(name, "no value" if value is None else figure(value, digits=4)) for name, value in metrics]


def _metric_rows(result: Result) -> list[Row]:
    summary = result.summary
    scenario = result.scenario
    noise = error_noise(scenario)
    rows = []
    if result.has_target and summary.iae is not None:
        for metric, name in {"rms_error": "RMS error", "iae": "IAE", "itae": "ITAE"}.items():
            size = figure(getattr(summary, metric), noise)
            rows.append((name, f"{size} {unit_of(metric, scenario)}{summary.in_window}"))
    if result.has_target and summary.settling_time and summary.max_error > noise:
        rows.append(("settling time", f"{figure(summary.settling_time)} s"))
    if summary.amplification is not None:
        rows.append(("amplification", figure(summary.amplification)))
    if summary.chattering is not None:
        size = figure(summary.chattering, LEAST_FORCE)
        rows.append(("chattering", f"{size} {_chattering_unit(summary)}{summary.in_window}"))
    if summary.messages_sent is not None:
        rows.append(("messages sent", str(summary.messages_sent)))
    return rows


def _chattering_unit(summary: Summary) -> str:
    """It adds up the torques and the forces of whichever motors gave any."""
    units = dict.fromkeys(f"{unit}/s" for _, _, unit in summary.peaks())
    return " + ".join(units)


def _solver_rows(summary: Summary) -> list[Row]:
    return [("solver", f"{summary.method}, {counted(summary.steps, 'step')} to t = {summary.end_time:.4g} s")]
