"""The `coop` command. Each subcommand imports what it needs only when it runs, so `coop --help` is quick."""

import atexit
import contextlib
import errno
import gc
import itertools
import os
import signal
import sys
from collections.abc import Callable, Sequence
from typing import Annotated, Any, NoReturn

import typer
from typer.core import TyperGroup

from coop.cli import printing
from coop.cli.commands import (
    compare,
    derive,
    export,
    identify,
    listing,
    modes,
    new,
    paper,
    plan,
    ros,
    run,
    stability,
    sweep,
    tune,
    verify,
    view,
)
from coop.errors import CoopError
from coop.version import __version__

NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)  # met outside a result: in a temporary file, or on stdout
GC_THRESHOLD = 200_000  # with the default, importing and exiting spend a fifth of a short run in the collector
NAME_WIDTH = 9  # of the longest command, so that the groups of --help line up

# Each command, under its heading in --help, with the line that it has there.
GROUPS: dict[str, list[tuple[Callable[..., None], str]]] = {
    "Carry": [
        (new.new, "Write a scenario and a control law to start from."),
        (listing.list_, "Show what is built in, or what a robot file holds."),
        (run.run, "Simulate, and say if it is stable, on target and feasible."),
        (plan.plan, "Find the quickest motion to a goal."),
        (ros.ros, "Be the plant for a controller that is a ROS 2 node."),
        (view.view, "Replay a run, or write a GIF, a CSV or a ROS 2 bag."),
    ],
    "Study a law": [
        (stability.stability, "Give the poles, the margins and the lowest control rate."),
        (sweep.sweep, "Map stability and feasibility over any keys."),
        (tune.tune, "Find the best parameters for a metric."),
        (compare.compare, "Set laws side by side, once or on random samples."),
    ],
    "Get the model": [
        (derive.derive, "Write a robot's equations of motion."),
        (identify.identify, "Estimate a robot's or an object's parameters from logs."),
        (modes.modes, "Give the natural frequencies of flexible links."),
    ],
    "Check": [
        (verify.verify, "Check a run against MuJoCo and Pinocchio."),
        (export.export, "Write the team as MJCF, or its law as C."),
        (paper.paper, "Redraw the figures of the paper that the model follows."),
    ],
}


def _name(command: Callable[..., None]) -> str:
    return command.__name__.rstrip("_")


class _GroupedCommands(TyperGroup):
    def format_commands(self, ctx: Any, formatter: Any) -> None:
        for heading, commands in GROUPS.items():
            with formatter.section(heading):
                formatter.write_dl([(_name(command).ljust(NAME_WIDTH), line) for command, line in commands])


app = typer.Typer(
    cls=_GroupedCommands,
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for _command, _ in itertools.chain(*GROUPS.values()):
    app.command(_name(_command))(_command)


def _print_version(asked: bool) -> None:
    if asked:
        print(f"coop {__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[bool, typer.Option("--version", callback=_print_version, help="Show the version.")] = False,
) -> None:
    """Simulate teams of mobile manipulators that carry one object together.

    Exit codes: 0, the job ran (a diverged run is a result); 1, a check failed; 2, bad input, or no way to write.
    """


def _skip_last_collection() -> None:
    """That makes the exit quick. But OMPL's bindings would then report themselves as leaked."""
    if "ompl" not in sys.modules:
        gc.freeze()


def _prepare_process() -> None:
    for stream in (sys.stdout, sys.stderr):
        if hasattr(stream, "reconfigure"):
            stream.reconfigure(errors="replace")
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # the matrices are small, and sweeps use processes
    gc.set_threshold(GC_THRESHOLD)
    atexit.register(_skip_last_collection)
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that scratch files and workers are cleaned up


def main(arguments: Sequence[str] | None = None) -> None:
    """Run the command, and exit with its code.

    Args:
        arguments: The words after `coop`. With None, those of the command line.

    Raises:
        SystemExit: Always. Its code is 0 if the job ran, 1 if a check failed, and 2 for bad input.
    """
    _prepare_process()
    try:
        with printing.showing_notices():
            try:
                app(args=arguments, prog_name="coop")
            finally:
                sys.stdout.flush()  # now, while an error can still be told
    except CoopError as error:
        _fail(str(error))
    except BrokenPipeError:
        _give_up_stdout()
        sys.exit(1)
    except OSError as error:
        if error.errno not in NO_ROOM:
            raise
        _give_up_stdout()
        target = error.filename if error.filename else "the output"
        _fail(f"{target}: cannot be written: {error.strerror}")


def _give_up_stdout() -> None:
    """If it cannot be written, Python would try again on the way out, and change the exit code."""
    try:
        sys.stdout.flush()
    except OSError:
        with contextlib.suppress(OSError):
            sys.stdout.close()


def _fail(message: str) -> NoReturn:
    printing.print_text(f"error: {message}", stderr=True)
    sys.exit(2)
