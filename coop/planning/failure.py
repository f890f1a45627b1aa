"""How planning ends without a plan."""

from collections.abc import Iterable

from coop.errors import CoopError


class NoPlan(CoopError):
    """The message says what stands in the way."""


class Blocked(NoPlan):
    """One pose or one motion is not allowed.

    The message is a clause, such as "object meets wall". `robots` are those whose posture might mend it, by number.
    """

    def __init__(self, message: str, robots: Iterable[int] = ()) -> None:
        super().__init__(message)
        self.robots = list(dict.fromkeys(robots))

    def after(self, words: str) -> "Blocked":
        """The same, with words before it that say where."""
        return Blocked(f"{words}{self}", self.robots)


def place_text(position: Iterable[float]) -> str:
    """A position, for such a message."""
    return f"[{', '.join(f'{round(x, 2) + 0:.2f}' for x in position)}]"  # adding 0 turns −0 into 0
