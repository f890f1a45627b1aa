"""Symbols with subscripts within a chart's plain text, and what an axis calls a key of the scenario."""

import re

# Between a letter and its subscript. It is from Unicode's private use area, so a name such as K_p stays as it is.
SUBSCRIPT = "\ue000"
SYMBOL = re.compile(f"([A-Za-z]){SUBSCRIPT}([a-z])")
K_P = f"K{SUBSCRIPT}p"
K_D = f"K{SUBSCRIPT}d"
K_I = f"K{SUBSCRIPT}i"

_LABELS = {
    "controller.kp": f"gain {K_P}",
    "controller.kd": f"gain {K_D}",
    "controller.ki": f"gain {K_I}",
    "controller.type": "control law",
    "controller.rate": "control rate (Hz)",
    "controller.delay": "control delay (s)",
    "controller.squeeze": "squeeze (N)",
    "controller.model.object_mass": "object mass in the law's model (kg)",
}
_UNITS_BY_LAST_WORD = {"mass": "kg", "delay": "s", "duration": "s", "rate": "Hz"}
_ENTRY = re.compile(r"(.*?)((?:\[\d+\])*)", re.DOTALL)


def key_label(key: str) -> str:
    """A dotted key in words, with its symbol or its unit where that is known. A law's own parameter keeps its name."""
    match = _ENTRY.fullmatch(key)
    assert match is not None
    name, index = match.groups()
    if name in _LABELS:
        return _LABELS[name] + index
    if name.startswith("controller.") and not name.startswith("controller.model."):
        return key.removeprefix("controller.")
    words = key.replace("robots[*].", "").replace(".", " ").replace("_", " ")
    is_users_name = name.startswith("plant.effects")
    unit = _UNITS_BY_LAST_WORD.get(words.rpartition(" ")[2])
    return f"{words} ({unit})" if unit and not is_users_name else words
