"""A law's own metrics: `metrics = {"attribute": "rms"}` in its class.

An array, or an Agent's values over all robots, counts by its norm, or under `min` by its least entry. `count` counts
events. Under a control rate, each nonzero entry is an event at each control instant, from `metrics.start` up to but not
at the end. Under continuous control it is an event when it stops being zero, as seen at the solver's steps.
"""

import dataclasses
import inspect

from coop.errors import InputError, choices
from coop.summary import Summary

REDUCTIONS = ("integral", "mean", "rms", "max", "min", "final", "count")
_TAKEN = {item.name for item in dataclasses.fields(Summary)} | {"controller", "draw", "index", "limit_used"}
_TAKEN |= {"failed_check", "failed_subject"}


def own_metrics(law: type) -> dict[str, str]:
    """Each attribute's name, and how its values in the window become one number."""
    listed = inspect.getattr_static(law, "metrics", None)
    subject = f"{law.__name__}.metrics"
    if isinstance(listed, str) or (isinstance(listed, tuple | list | set) and any(isinstance(x, str) for x in listed)):
        raise InputError(f'{subject} must say how each is measured, as in metrics = {{"sliding": "rms"}}')
    if not isinstance(listed, dict):
        return {}
    for name, reduction in listed.items():
        if not (isinstance(name, str) and name.isidentifier()) or name in _TAKEN:
            raise InputError(f"{subject}: {name!r} must name an attribute, and not one of coop's own metrics")
        if reduction not in REDUCTIONS:
            raise InputError(f"{subject}[{name!r}] = {reduction!r}: {choices(reduction, REDUCTIONS)}")
    return dict(listed)
