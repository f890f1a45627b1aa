"""Equations as plain text, and as JSON."""

import re
import textwrap
from typing import TYPE_CHECKING, Any

import sympy as sp

from coop.symbolic.notation import Notation
from coop.symbolic.outline import Entry, preface, sections

if TYPE_CHECKING:
    from coop.symbolic.equations import Equations

WIDTH = 110
VECTORS = (
    *("gravity", "friction", "motor_constants"),
    *("tool_position", "tool_velocity", "tool_acceleration", "tool_bias"),
)


def printable(text: str) -> str:
    """On one line, with control characters spelt out."""
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


def closing_symbols(e: "Equations") -> list[sp.Symbol]:
    return [*e.accelerations, *e.velocities, *e.torques, *e.wrench]


def _wrap(equation: str) -> list[str]:
    """Break before a sign, but not inside a sine's angle."""
    lines = [" "]
    for piece in re.findall(r"(?:(?:sin|cos)\([^()]*\)|(?! [-+=] ).)+| [-+=] ", equation):
        if piece in (" + ", " - ", " = "):
            lines[-1] += piece
        elif len(lines[-1]) + len(piece) > WIDTH - 3 and len(lines[-1]) > 20:
            lines[-1:] = [lines[-1][:-3], f"     {lines[-1][-3:]}{piece}"]
        else:
            lines[-1] += piece if lines[-1].strip() else f" {piece}"
    return lines


def _table(rows: list[tuple[str, str]]) -> list[str]:
    width = max(len(left) for left, _ in rows)
    return [f"  {left.ljust(width)}  {right}".rstrip() for left, right in rows]


def text_document(e: "Equations", digits: int) -> str:
    write = Notation(digits, closing_symbols(e))
    lines = [f"Equations of {e.title}", "", "  M ddq + C dq + G + D = tau" + " + J^T (F, N)" * bool(e.wrench), ""]
    lines += textwrap.wrap(" ".join(preface(e)), WIDTH)
    states = zip(e.coordinates, e.velocities, e.accelerations, e.names)
    lines += ["", "Coordinates, with their velocities and accelerations"]
    lines += _table([(f"{i}: {q}, {v}, {a}", name) for i, (q, v, a, name) in enumerate(states, 1)])
    if e.parameters:
        values = {p: "" if value is None else f" = {value:.{digits}g}" for p, value in e.parameters.items()}
        lines += ["", "Parameters", *_table([(f"{p}{value}", e.meanings.get(p, "")) for p, value in values.items()])]
    for section in sections(e):
        lines += ["", section.title + (f". {section.remark}" if section.remark else "")]
        for left, right in section.rows:
            label = left.letter + f"[{left.index}]" * bool(left.index) if isinstance(left, Entry) else write(left)
            lines += _wrap(printable(f"{label} = {write(right)}"))
    return "\n".join(map(printable, lines)) + "\n"


def as_dict(e: "Equations") -> dict[str, Any]:
    write = Notation(15, closing_symbols(e))
    content: dict[str, Any] = {"format_version": 1, "title": e.title, "names": list(e.names)}
    for key in ("coordinates", "velocities", "accelerations", "torques", "wrench"):
        content[key] = list(map(write, getattr(e, key)))
    content["parameters"] = [
        {"name": write(p), "value": value, "meaning": e.meanings.get(p, "")} for p, value in e.parameters.items()
    ]
    content["definitions"] = [[write(name), write(value)] for name, value in e.definitions.items()]
    content |= {"kinetic_energy": write(e.kinetic_energy), "potential_energy": write(e.potential_energy)}
    for key in ("mass_matrix", "coriolis_matrix", "jacobian"):
        matrix = getattr(e, key)
        content[key] = None if matrix is None else [list(map(write, row)) for row in matrix.tolist()]
    for key in VECTORS:
        content[key] = None if getattr(e, key) is None else list(map(write, getattr(e, key)))
    content["motion"] = [[write(row.lhs), write(row.rhs)] for row in e.motion]
    return content | {"notes": list(e.notes), "warnings": list(e.warnings)}
