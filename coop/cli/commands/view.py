"""coop view"""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from coop import folders
from coop.cli import options
from coop.cli.printing import print_json, print_warnings
from coop.errors import InputError, notify
from coop.formats import files

if TYPE_CHECKING:
    from coop.result import Result


def view(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="A folder that coop run wrote.")],
    gif: Annotated[Path | None, typer.Option(metavar="FILE", help="Write an animation, with no browser.")] = None,
    picture: Annotated[Path | None, typer.Option(metavar="FILE", help="Write a PNG of one instant.")] = None,
    time: Annotated[float | None, typer.Option(help="The instant of --picture. Default: the end.")] = None,
    csv: Annotated[Path | None, typer.Option(metavar="FILE", help="Write the signals as a table.")] = None,
    ros: Annotated[Path | None, typer.Option(metavar="BAG", help="Write the motion as a ROS 2 bag.")] = None,
    unstamped: options.Unstamped = False,
    report: Annotated[bool, typer.Option("--report", help="Write the plots and report.html again.")] = False,
    as_json: options.Json = False,
) -> None:
    """Replay a saved result in a browser, until Ctrl-C; or write one of the files below instead."""
    from coop.result import load_result

    _check_suffix(gif, ".gif")
    _check_suffix(picture, ".png")
    if unstamped and not ros:
        raise InputError("--unstamped is for a bag, and needs --ros")
    result = load_result(folder)
    written = [path for path in (gif, picture, csv, ros) if path]
    for path in written:
        folders.check_file(path, is_folder=path is ros)
    for path in written:
        files.make_folder(path.parent)
    if gif:
        from coop.views.gif import write_gif

        write_gif(result, gif)
    if picture:
        from coop.views.gif import write_picture

        write_picture(result, picture, time)
    if csv:
        from coop.views.signals import write_csv

        write_csv(result, csv)
    if ros:
        from coop.views.ros import write_bag

        advice = write_bag(result, ros, unstamped)
        print_warnings(advice.warnings, stderr=True)
        notify(advice.note)
    if report:
        from coop.views.report import write_report

        written.append(write_report(result, folder)[-1])
    if as_json:
        print_json({"written": list(map(str, written))})
    elif written:
        print(f"Wrote {', '.join(map(str, written))}")
    if not written:
        show(result)


def show(result: "Result") -> None:
    """Play the run in a browser, until Ctrl-C."""
    from coop.views.pages.server import serve

    def announce(url: str) -> None:
        print(f"Showing it at {url} (Ctrl-C stops)", file=sys.stderr, flush=True)

    sys.stdout.flush()
    serve(result, announce, open_browser=True)


def _check_suffix(path: Path | None, suffix: str) -> None:
    if path and path.suffix.lower() != suffix:
        raise InputError(f"{path}: the name must end in {suffix}")
