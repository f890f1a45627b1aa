"""coop ros"""

import contextlib
import signal
import threading
from collections.abc import Iterator
from typing import Annotated

import typer

from coop import folders
from coop.cli import options
from coop.cli.printing import print_text
from coop.cli.run_output import write_and_print
from coop.errors import ControllerError, InputError

SPEED = "Simulated seconds for each second of the wall clock; inf is as fast as it can."
WAIT = "Seconds to wait for a first command, and with --lockstep for each answer."
LOCKSTEP = "Take each step only once the controller has answered the last."


def ros(
    scenario: options.ScenarioName,
    out: options.Out = None,
    changes: options.Changes = None,
    speed: Annotated[float, typer.Option(help=SPEED)] = 1.0,
    wait: Annotated[float, typer.Option(help=WAIT)] = 5.0,
    lockstep: Annotated[bool, typer.Option("--lockstep", help=LOCKSTEP)] = False,
    unstamped: options.Unstamped = False,
    no_report: options.NoReport = False,
    verbose: options.Verbose = False,
    as_json: options.Json = False,
) -> None:
    """Run the plant as a ROS 2 node, for a controller of your own. At the end, or at Ctrl-C, write its result."""
    from coop.ros.environment import check_ros_is_installed
    from coop.ros.plant import DrivenPlant

    if not speed > 0:
        raise InputError(f"--speed {speed:g}: must be above 0")
    if not wait >= 0 or (lockstep and not wait):
        raise InputError(f"--wait {wait:g}: must be {'above' if lockstep else 'at least'} 0")
    loaded = options.load(scenario, changes)
    folder = options.output_folder(out, scenario, "_ros", folders.RUN)
    check_ros_is_installed()
    from coop.ros.node.serving import NodeOptions, serve

    plant = DrivenPlant(loaded)
    failure = None
    with _stopping_on_signals() as stop:
        try:
            result = serve(plant, NodeOptions(speed, wait, lockstep, unstamped), stop)
        except ControllerError as error:
            result = error.result
            failure = error
        if result is None:
            print_text("Interrupted before the first step, so there is no result.", stderr=True)
            raise typer.Exit(128 + signal.SIGINT)
        write_and_print(result, folder, no_report=no_report, verbose=verbose, as_json=as_json)
    if failure:
        raise failure


@contextlib.contextmanager
def _stopping_on_signals() -> Iterator[threading.Event]:
    """Inside, Ctrl-C only sets the event, so that the run ends between two steps and is saved whole."""
    stop = threading.Event()
    earlier = {number: signal.signal(number, lambda *_: stop.set()) for number in (signal.SIGINT, signal.SIGTERM)}
    try:
        yield stop
    finally:
        for number, handler in earlier.items():
            signal.signal(number, handler)
