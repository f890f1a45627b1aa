"""A study's runs as the table of its page: a row for each, with the command that repeats it."""

import contextlib
import shlex
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from coop import as_run
from coop.errors import CoopError
from coop.scenario.keys import format_value
from coop.scenario.paths import file_keys
from coop.scenario.scenario import Scenario
from coop.studies.comparison.folder import TUNED
from coop.studies.rows.cells import yes_or_no
from coop.studies.rows.metrics import metric_noise
from coop.studies.sampling.plan import SamplingPlan
from coop.views.charts.key_axis import categories
from coop.views.common import wording
from coop.views.common.metrics import metric_label
from coop.views.pages.encoding import ArrayStore
from coop.views.pages.page import Page

MOST_FILE_CHOICES = 200  # that are tried, to see whether a study's points name other files
ALWAYS_BRIEF = ("verdict", "on_target", "feasible", "failed_check")
CODES = ("outcome", "failed_check")  # columns of identifiers, which are shown as words
NO_ANSWER = {"on_target": "", "feasible": "undecided", "admissible": ""}  # in each column of yes or no

# What a reader would type to find a cell, besides its own text.
SEARCH_TERMS = {
    "verdict": {"unstable": "not stable"},
    "on_target": {"yes": "on target", "no": "off target"},
    "feasible": {"yes": "feasible", "no": "not feasible, infeasible"},
    "admissible": {"yes": "admissible", "no": "not admissible, inadmissible"},
}

Column = Sequence[Any] | np.ndarray


class RerunCommand(NamedTuple):
    """What runs a study's scenario, before a row's own options; and where to type it."""

    text: str
    hint: str


class RunTable:
    """Columns are added in the order that they are shown. Those that are `brief` also show under the cursor.

    Args:
        scenario: The study's.
        noun: What the page calls a row, such as "point".
    """

    def __init__(self, scenario: Scenario, noun: str) -> None:
        self._scenario = scenario
        self._noun = noun
        self._arrays = ArrayStore()
        self._columns: list[dict[str, Any]] = []
        self._without_folders = wording.folder_remover(scenario)

    def add_key(self, key: str, values: Column, brief: bool = True) -> None:
        """A key of the scenario, which the command sets."""

        def text(value: Any) -> str:
            return format_value(wording.with_local_paths(value, self._scenario, key))

        if all(map(_is_number, values)):
            self._add_numbers(key, np.array(values, float), "f8", option="--set", prefix=f"{key}=", brief=brief)
        else:
            self._add_texts(key, values, text, option="--set", prefix=f"{key}=", brief=brief)

    def add_belief(self, key: str, values: Column) -> None:
        """A key that the command sets before the others, which may be parts of it. A row with None lacks it."""

        def text(value: Any) -> str:
            return "" if value is None else format_value(value)

        self._add_texts(key, values, text, option="--set", prefix=f"{key}=", brief=False, early=True)

    def add_option(self, label: str, option: str, values: Sequence[str]) -> None:
        """An option of the command, other than --set."""
        self._add_texts(label, values, str, option=option, prefix="", brief=True)

    def add_words(self, name: str, values: Column, brief: bool = False) -> None:
        def message(value: str | None) -> str:
            if name in CODES:
                return (value or "").replace("_", " ")
            return self._without_folders(value) if value else ""

        def answer(value: bool | None) -> str:
            return NO_ANSWER[name] if value is None else yes_or_no(value)

        text = answer if name in NO_ANSWER else message
        brief = brief or name in ALWAYS_BRIEF
        self._add_texts(name.replace("_", " "), values, text, brief=brief, terms=SEARCH_TERMS.get(name))

    def add_integers(self, label: str, values: np.ndarray) -> None:
        self._add_numbers(label, values, "i4", brief=True)

    def add_metric(
        self, name: str, values: np.ndarray, brief: bool = False, estimated: np.ndarray | None = None
    ) -> None:
        """The values that are `estimated` are marked so, wherever they show."""
        properties: dict[str, Any] = {"metric": name, "brief": brief, "noise": metric_noise(name, self._scenario)}
        if estimated is not None and estimated.astype(bool).any():
            properties["estimated"] = self._arrays.add(estimated.astype(bool), "i4")
        self._add_numbers(metric_label(name, self._scenario), values, "f4", **properties)

    def add_outcomes(self, column: Callable[[str], np.ndarray], metrics: Sequence[str]) -> None:
        """The verdicts and metrics of a batch's rows. The first metric is brief."""
        for name in ("status", "verdict", "on_target", "feasible", "outcome", "failed_check", "failed_subject"):
            self.add_words(name, column(name))
        for name in metrics:
            estimated = column("growth_rate_estimated") if name == "growth_rate" else None
            self.add_metric(name, column(name), brief=name == metrics[0], estimated=estimated)
        for name in ("grows", "reason"):
            self.add_words(name, column(name))

    def html(
        self,
        page: Page,
        command: RerunCommand,
        metrics: Sequence[str] = (),
        pairs: Sequence[str] = (),
        best: int | None = None,
    ) -> str:
        """The page's text, with this table at its foot.

        The page's charts are, for each of any `pairs` of keys, those that always show and then one for each of
        `metrics`. The reader chooses a pair and a metric. The row `best` is marked, and picked from the start.
        """
        charts_of_a_pair = len(page.charts) // max(len(pairs), 1)
        return page.html(
            "points.html",
            arrays=self._arrays,
            points_table={"noun": self._noun, "command": command.text, "columns": self._columns, "best": best},
            where=command.hint,
            fixed=charts_of_a_pair - len(metrics),
            metrics=metrics,
            pairs=pairs,
        )

    def _add_numbers(self, label: str, values: np.ndarray, kind: str, **properties: Any) -> None:
        self._columns.append({"label": label, "values": self._arrays.add(values, kind), "names": [], **properties})

    def _add_texts(self, label: str, values: Column, text: Callable[[Any], str], **properties: Any) -> None:
        """Each distinct text is stored once, and a row has its index."""
        distinct, codes = categories(values)
        self._add_numbers(label, codes, "i4", names=[text(value) for value in distinct], **properties)


def _is_number(value: Any) -> bool:
    return isinstance(value, int | float | np.number) and not isinstance(value, bool)


def rerun_command(
    scenario: Scenario,
    folder: Path | None,
    plan: SamplingPlan | None = None,
    verb: str = "run",
    keys: Sequence[str] = (),
) -> RerunCommand:
    """It names the scenario as the user did, or else the copy in the study's folder. A notebook's page has none.

    A row will set the `keys`, and those of the `plan`.
    """
    origin = scenario.origin
    is_in_a_file = wording.built_in_name(scenario) or (origin.folder / Path(origin.name).name).is_file()
    if folder is None and (origin.resources.stand_ins or not is_in_a_file or verb != "run"):
        saved = TUNED if plan is None else as_run.SCENARIO
        return RerunCommand(f"coop {verb} {saved}", "Type it in the folder that the study's out= names.")
    overrides = wording.assignments(scenario.origin.overrides, scenario)
    name = wording.built_in_name(scenario)
    runs_anywhere = name is not None and not _files(scenario)
    names_other_files = plan is not None and _names_other_files(scenario, plan)

    if folder and plan is not None and (folder / as_run.SCENARIO).exists() and not names_other_files:
        # Setting a type would drop the overrides that belong to the earlier type.
        drops_overrides = bool(overrides) and any(axis.key.endswith(".type") for axis in plan.axes)
        if drops_overrides or not runs_anywhere or verb != "run":
            return RerunCommand(f"coop {verb} {as_run.SCENARIO}", "Type it in this page's folder.")

    words = ["coop", verb, name if name else Path(scenario.origin.name).name]
    varied = [*keys, *(axis.key for axis in plan.axes)] if plan is not None else keys
    for override in wording.assignments(_still_needed(scenario.origin.overrides, varied), scenario):
        words += ["--set", override]
    if runs_anywhere and not names_other_files:
        return RerunCommand(shlex.join(words), "")
    return RerunCommand(shlex.join(words), "Type it where the scenario and its files are.")


def _still_needed(overrides: Mapping[str, Any], varied: Sequence[str]) -> dict[str, Any]:
    """Without the numbers that a row sets again."""
    return {key: value for key, value in overrides.items() if not (key in varied and _is_number(value))}


def _files(scenario: Scenario) -> list[tuple[str, object]]:
    """Each file that it names, with its xacro arguments."""
    return [(key.path, (key.robot or {}).get("xacro_args")) for key in file_keys(scenario.to_dict())]


def _names_other_files(scenario: Scenario, plan: SamplingPlan) -> bool:
    """Whether some points name other files than the scenario, whose copies are in the study's folder."""
    for changes in plan.file_choices()[:MOST_FILE_CHOICES]:
        with contextlib.suppress(CoopError):
            if _files(scenario.replace(changes)) != _files(scenario):
                return True
    return False
