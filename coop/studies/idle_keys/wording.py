"""What is said of a key that does nothing."""

from collections.abc import Collection, Iterable, Mapping

DOES_NOTHING = " does nothing"
EVIDENCE = ": the run is the same with other values"


def warnings_for(keys: Iterable[str], where: str = "") -> list[str]:
    """A study that has not tried them at all its points says `where` it has, as in "at the best candidate"."""
    scope = f" {where}" if where else ""
    return [f"{key}{DOES_NOTHING}{scope}{EVIDENCE}" for key in keys]


def meant_for_other_laws(
    warnings: Mapping[str, Collection[str]], asked: Mapping[str, Collection[str]]
) -> dict[str, list[str]]:
    """Of each law's `warnings` in a comparison, those of a key that all share and that another law uses.

    `asked` has the keys that were set or drawn for each law.
    """
    found: dict[str, list[str]] = {}
    for label, own in warnings.items():
        found[label] = []
        for text in own:
            key = _key_of(text)
            is_of_shared_key = key is not None and key not in asked[label]
            another_uses_it = any(key not in map(_key_of, others) for others in warnings.values())
            if is_of_shared_key and another_uses_it:
                found[label].append(text)
    return found


def _key_of(warning: str) -> str | None:
    """None if it is a warning of another kind."""
    key, found, _ = warning.partition(DOES_NOTHING)
    return key if found and warning.endswith(EVIDENCE) else None
