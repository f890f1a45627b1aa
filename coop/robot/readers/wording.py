"""Wording that the readers' warnings share."""

import difflib
from collections.abc import Iterable

from coop.wording import counted


def listed(names: Iterable[str], most: int = 4) -> str:
    """Each once, and a count in the place of the rest."""
    distinct = list(dict.fromkeys(names))
    shown = ", ".join(distinct[:most])
    if len(distinct) > most:
        return f"{shown} and {len(distinct) - most} more"
    return shown


def hint(word: str, known: list[str]) -> str:
    """What to put after a word that may be a misspelling."""
    close = difflib.get_close_matches(word.lower(), known, n=1, cutoff=0.75)
    return f" (did you mean {close[0]}?)" if close else ""


def missing_meshes(uris: Iterable[str]) -> list[str]:
    """One warning, if there are any."""
    missing = list(dict.fromkeys(uris))
    if not missing:
        return []
    advice = "the dynamics do not need them; `packages` in the scenario says where a package is"
    return [f"{counted(len(missing), 'mesh file')} not found, such as {missing[0]} ({advice})"]
