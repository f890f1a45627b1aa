"""The arguments and options that several commands share, and how their texts are read."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from coop import folders
from coop.errors import InputError

if TYPE_CHECKING:
    from coop.scenario.scenario import Scenario

DISTRIBUTION_FORMS = "KEY=A:B, KEY=A:B:log, KEY=normal:MEAN:STD or KEY=a,b,c; repeatable."

ScenarioName = Annotated[str, typer.Argument(metavar="SCENARIO", help="A built-in name, or a TOML file.")]
Changes = Annotated[list[str] | None, typer.Option("--set", metavar="KEY=VALUE", help="Override a key; repeatable.")]
Out = Annotated[Path | None, typer.Option("--out", metavar="DIR", help="Where to write. Default: under results/.")]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON object, and nothing else.")]
Verbose = Annotated[bool, typer.Option("--verbose", "-v", help="Print every check, event, note and metric.")]
NoReport = Annotated[bool, typer.Option("--no-report", help="Write the data only: no plots and no page.")]
Unstamped = Annotated[bool, typer.Option("--unstamped", help="ROS's cmd_vel is a Twist, and not a TwistStamped.")]
Jobs = Annotated[int | None, typer.Option("--jobs", help="Processes to use. Default: every core.")]
Scheduler = Annotated[str | None, typer.Option("--scheduler", metavar="ADDRESS", help="Run on this Dask cluster.")]
Distributions = Annotated[
    list[str] | None, typer.Option(metavar="KEY=VALUES", help=f"What --random varies: {DISTRIBUTION_FORMS}")
]
Minimise = Annotated[
    str, typer.Option("--minimise", "--minimize", metavar="METRIC", help="Such as iae or effort, or a law's own.")
]
AtMost = Annotated[
    list[str] | None, typer.Option("--at-most", metavar="METRIC=VALUE", help="Admit no more than this; repeatable.")
]
AdmitUndecided = Annotated[
    bool, typer.Option("--admit-undecided", help="Also admit candidates whose stability or feasibility is undecided.")
]


def ranges(option: str, texts: list[str] | None, forms: str) -> dict[str, str]:
    """The KEY=VALUES texts of a repeatable option, with the values still as text. An error names the `forms`."""
    by_key: dict[str, str] = {}
    for text in texts or ():
        key, _, values = (part.strip() for part in text.partition("="))
        if key in by_key:
            raise InputError(f"{option} {text}: that key is varied twice")
        if not key or not values:
            raise InputError(f"{option} {text}: needs {forms}")
        by_key[key] = values
    return by_key


def assignments(texts: list[str] | None) -> dict[str, Any]:
    """The KEY=VALUE texts of a repeatable option. A key that is given again moves to its last place."""
    from coop.scenario.keys import parse_assignment

    by_key: dict[str, Any] = {}
    for key, value in map(parse_assignment, texts or ()):
        by_key.pop(key, None)
        by_key[key] = value
    return by_key


def load(name: str, changes: list[str] | None) -> "Scenario":
    """The scenario, with the changes of --set."""
    from coop.scenario.scenario import load_scenario

    return load_scenario(name, assignments(changes))


def folder_for(out: Path | None, name: str, suffix: str) -> Path:
    """`out`, or else the default folder for the scenario or the robot `name`."""
    if out is not None:
        return out
    path = Path(os.path.abspath(name))
    stem = path.parent.name if path.stem == "scenario" else path.stem
    return Path("results") / (stem + suffix)


def output_folder(out: Path | None, name: str, suffix: str, kind: folders.ResultKind, more: Sequence[str] = ()) -> Path:
    """Checked now, so that no work is lost to a folder that cannot be written, but made only when written to."""
    return folders.check(folder_for(out, name, suffix), kind, more)
