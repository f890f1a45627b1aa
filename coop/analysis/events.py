"""What happened in a run, by name and in the order of time: pushes, grasps, slips, lift-offs and landings."""

import math
from collections.abc import Iterator
from typing import NamedTuple

from coop.kernel.constants import INSTANT
from coop.kernel.integrate.contact_log import Kind
from coop.model.contact.supports import Support
from coop.simulation.simulator import Simulator
from coop.summary import Event

MOST_PUSHES = 20
MOST_MISHAPS = 12
SET_DOWN = 0.005  # m/s: a slower landing
SLIPPED = 1e-4  # m
UNCONVERGED = 1e-3  # s
MISHAPS = ("slip", "lift_off", "tip", "lost", "missed", "stop")
_KINDS = {
    Kind.TOUCH: "landing",
    Kind.LIFT: "lift_off",
    Kind.SLIDE: "slip",
    Kind.TWIST: "slip",
    Kind.STICK: "stick",
    Kind.TIP: "tip",
}
_OF_PAD = {
    Kind.TOUCH: "the pad of {name} meets the object",
    Kind.LIFT: "the pad of {name} lifts off the object",
    Kind.SLIDE: "the object slips on the pad of {name}",
    Kind.TWIST: "the object slips round on the pad of {name}",
    Kind.STICK: "the pad of {name} sticks again",
    Kind.TIP: "the pad of {name} tips on its edge",
}
_OF_SUPPORT = {
    Kind.TOUCH: "the object lands on {name} at {speed:.2f} m/s",
    Kind.LIFT: "the object lifts off {name}",
    Kind.SLIDE: "the object slides on {name}",
    Kind.TWIST: "the object twists on {name}",
    Kind.STICK: "the object sticks on {name}",
    Kind.TIP: "the object tips on {name}",
}
_ENDS = {  # of each mishap of a pad
    Kind.SLIDE: (Kind.STICK, Kind.LIFT),
    Kind.TWIST: (Kind.STICK, Kind.LIFT),
    Kind.LIFT: (Kind.TOUCH,),
    Kind.TIP: (Kind.LIFT,),
}


class _LogEntry(NamedTuple):
    time: float
    kind: Kind
    speed: float


def _entries(simulator: Simulator) -> dict[tuple[bool, int], list[_LogEntry]]:
    """The log, by whether it is of a stop, and by that stop or patch. An onset is never before the entry ahead."""
    if not simulator.model.touch.solving:
        return {}
    log = simulator.monitor.contact
    found: dict[tuple[bool, int], list[_LogEntry]] = {}
    for t, number, place, speed in log.events[: log.count].tolist():
        own = found.setdefault((number == Kind.STOP, int(place)), [])
        if own:
            t = max(t, own[-1].time)
        own.append(_LogEntry(t, Kind(int(number)), speed))
    return found


def _of_support(support: Support, entries: list[_LogEntry]) -> Iterator[Event]:
    name = support.name if support.shape else "the floor"
    for t, kind, speed in entries:
        landing = kind == Kind.TOUCH
        template = "the object is set down on {name}" if landing and speed < SET_DOWN else _OF_SUPPORT[kind]
        yield Event(_KINDS[kind], support.name, t, template.format(name=name, speed=speed), speed if landing else None)


def _of_pad(simulator: Simulator, i: int, entries: list[_LogEntry]) -> Iterator[Event]:
    """A mishap counts from when the pad should bear a load, if it lasts until then. Only then does its end count."""
    log = simulator.monitor.contact
    grasp = simulator.loop.plant.grasps[i]
    name = simulator.model.team.grasp_names[i]
    brushed = log.peak[i] < 1 - 1e-6 and log.slip[i] < SLIPPED  # it slipped with next to no load, if at all
    awaited: set[Kind] = set()  # the ends of the mishaps that have counted
    for k, (onset, kind, _) in enumerate(entries):
        t = None
        if kind in awaited and onset < grasp.ended_at:
            t = onset
        if kind in (Kind.LIFT, Kind.STICK, Kind.TOUCH):
            awaited -= {kind, Kind.STICK}
        if kind in _ENDS and not (brushed and _KINDS[kind] == "slip"):
            end = next((later.time for later in entries[k + 1 :] if later.kind in _ENDS[kind]), math.inf)
            end = min(end, simulator.t, grasp.ended_at - INSTANT)
            t = simulator.model.handling.first_borne(max(onset, grasp.held_at), end + INSTANT)
            if t is not None:
                awaited |= set(_ENDS[kind]) - {Kind.LIFT}
        if t is not None:
            label = "touch" if kind == Kind.TOUCH else _KINDS[kind]
            yield Event(label, name, t, _OF_PAD[kind].format(name=name), pad=True)


def _logged(simulator: Simulator) -> Iterator[Event]:
    touch = simulator.model.touch
    team = simulator.model.team
    for (is_stop, k), entries in sorted(_entries(simulator).items()):
        if is_stop:
            name = team.joint_names[touch.stops[k]]
            yield from (Event("stop", name, entry.time, f"{name} hits its stop") for entry in entries)
        elif k < len(touch.sliding):
            yield from _of_pad(simulator, touch.sliding[k], entries)
        else:
            yield from _of_support(touch.supports[k - len(touch.sliding)], entries)


def _grasps(simulator: Simulator) -> Iterator[Event]:
    for coupling, grasp in zip(simulator.model.team.grasps, simulator.loop.plant.grasps):  # none without an object
        name = coupling.name
        if 0 < grasp.held_at < math.inf:
            yield Event("grasp", name, grasp.held_at, f"{name} takes hold")
        if grasp.failed and grasp.held_at < math.inf:
            yield Event("lost", name, grasp.ended_at, f"the pad of {name} loses the object", pad=True)
        elif grasp.failed:
            yield Event("missed", name, grasp.ended_at, f"{name} has not reached its grasp, and takes no hold")
        elif grasp.ended_at < math.inf:
            yield Event("release", name, grasp.ended_at, f"{name} lets go")


def events(simulator: Simulator) -> list[Event]:
    pushes = [push for push in simulator.parameters.plant.pushes if push.start < simulator.t][:MOST_PUSHES]
    found = [
        Event("push", push.on, push.start, f"a push on {push.on.replace('object', 'the object')} begins")
        for push in pushes
    ]
    for label, start in simulator.loop.effects.starts[:MOST_PUSHES]:
        if 0 < start < simulator.t:
            found.append(Event("effect", label, start, f"the effect {label} begins"))
    return sorted([*found, *_grasps(simulator), *_logged(simulator)], key=lambda event: event.time)


def mishaps(found: list[Event]) -> list[Event]:
    """The first of each kind, for each arm and joint."""
    bad = [event for event in found if event.kind in MISHAPS and (event.pad or event.kind in ("missed", "stop"))]
    firsts = {(event.kind, event.subject): event for event in reversed(bad)}
    return [event for event in bad if firsts[event.kind, event.subject] is event]


def _advice(simulator: Simulator, found: list[Event]) -> list[str]:
    failures = [event for event in found if event.pad and event.kind in ("slip", "tip")]
    if not failures or not simulator.model.touch.squeezable:
        return []
    if simulator.parameters.control.squeeze != "auto":
        slipped = any(event.kind == "slip" for event in failures)
        return ['to keep the pads from slipping, raise controller.squeeze, or set it to "auto"'] if slipped else []
    cures = "raise controller.friction_margin, or use wider or rougher pads that face each other"
    return [f'controller.squeeze = "auto" did not keep the pads inside their cones: {cures}']


def contact_warnings(simulator: Simulator, found: list[Event]) -> list[str]:
    log = simulator.monitor.contact
    warnings = [event.sentence() for event in mishaps(found)[:MOST_MISHAPS]]
    warnings += _advice(simulator, found)
    if simulator.model.touch.solving and log.count > len(log.events):
        warnings.append(f"only the first {len(log.events)} of {log.count} events of contact are listed")
    if log.unconverged > UNCONVERGED:
        warnings.append(f"for {log.unconverged:.2g} s in all the friction did not converge, and is only roughly right")
    if log.crowded:
        warnings.append("the object touched more obstacles at once than there is room for, and some were left out")
    return warnings
