"""What a command shows on stderr while it works: a bar on a terminal, and otherwise a line now and then."""

import abc
import contextlib
import sys
import time
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING

import typer

if TYPE_CHECKING:
    import rich.progress

LOG_INTERVAL = 3.0  # s
COMPILING_ALL = "Compiling the simulator (about half a minute, on the first run only)"
COMPILING_PART = "Compiling a part that this run needs"
INTERRUPTED = 130  # a shell's exit code for Ctrl-C


class ProgressDisplay(abc.ABC):
    """Call it with the fraction of the current stage that is done."""

    def __init__(self) -> None:
        self.stage = ""
        self.detail = ""  # how the stage stands, such as the best value so far

    def begin(self, stage: str) -> None:
        self.stage = stage
        self.detail = ""

    @property
    def text(self) -> str:
        if self.detail:
            return f"{self.stage} ({self.detail})"
        return self.stage

    @abc.abstractmethod
    def __call__(self, fraction: float) -> None: ...

    @abc.abstractmethod
    def compiling(self, message: str) -> None:
        """Say that the work waits for the compiler."""


class ProgressBar(ProgressDisplay):
    def __init__(self, bar: "rich.progress.Progress") -> None:
        super().__init__()
        self._bar = bar
        self._task = bar.add_task("", total=None)

    def begin(self, stage: str) -> None:
        super().begin(stage)
        self._bar.reset(self._task, description=stage, total=1.0)

    def __call__(self, fraction: float) -> None:
        self._bar.update(self._task, description=self.text, completed=fraction)

    def compiling(self, message: str) -> None:
        self._bar.update(self._task, description=message)


class ProgressLog(ProgressDisplay):
    """The time left is estimated from a stage's first report on, which leaves out its setting up."""

    def __init__(self) -> None:
        super().__init__()
        self._first_time: float | None = None
        self._first_fraction = 0.0
        self._last_line_time = 0.0
        self._said_compiling = False

    def begin(self, stage: str) -> None:
        super().begin(stage)
        self._first_time = None

    def __call__(self, fraction: float) -> None:
        now = time.monotonic()
        if self._first_time is None:
            self._first_time = now
            self._first_fraction = fraction
            self._last_line_time = now
        elif now - self._last_line_time > LOG_INTERVAL and self._first_fraction < fraction < 1:
            left = (now - self._first_time) * (1 - fraction) / (fraction - self._first_fraction)
            print(f"{self.text}: {fraction:.0%}, about {left:.0f} s left", file=sys.stderr, flush=True)
            self._last_line_time = now

    def compiling(self, message: str) -> None:
        if not self._said_compiling:
            print(message, file=sys.stderr, flush=True)
        self._said_compiling = True


@contextlib.contextmanager
def working(stage: str) -> Iterator[ProgressDisplay]:
    """Show progress, and keep what a user's law prints off stdout."""
    from coop.kernel.jit.internals import on_compile

    with _open_display() as display:
        display.begin(stage)
        with on_compile(lambda: display.compiling(_compile_message())), contextlib.redirect_stdout(sys.stderr):
            yield display


def _compile_message() -> str:
    """Only the first compile takes half a minute. The time loop is among the last routines that it keeps."""
    from coop.kernel.integrate.group import advance
    from coop.kernel.jit import cache

    return COMPILING_ALL if cache.is_wanting(f"{advance.name}.o") else COMPILING_PART


@contextlib.contextmanager
def answering_first(print_answer: Callable[[], None] | None) -> Iterator[None]:
    """Print the answer, and then show progress while the figures are drawn. They are, even if stdout fails."""
    failure = None
    if print_answer:
        try:
            print_answer()
            sys.stdout.flush()
        except OSError as error:
            failure = error
    with working("Drawing"):
        yield
    if failure:
        raise failure


@contextlib.contextmanager
def _open_display() -> Iterator[ProgressDisplay]:
    if not sys.stderr.isatty():
        yield ProgressLog()
        return
    from rich.console import Console
    from rich.progress import Progress, SpinnerColumn, TimeElapsedColumn

    columns = (SpinnerColumn(), *Progress.get_default_columns(), TimeElapsedColumn())
    with Progress(*columns, console=Console(stderr=True), transient=True) as bar:
        yield ProgressBar(bar)


@contextlib.contextmanager
def resumable(keeps_points: bool = True) -> Iterator[None]:
    """At Ctrl-C, say how a study goes on."""
    try:
        yield
    except KeyboardInterrupt:
        if not keeps_points:
            raise
        print("Interrupted. The finished points are kept, and the same command goes on from them.", file=sys.stderr)
        raise typer.Exit(INTERRUPTED) from None
