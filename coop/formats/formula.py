"""Formulas in t, such as "0.3*sin(2*t)", read as data into a program for a stack. Nothing in one is ever executed."""

import ast
import itertools
import math
import operator
import re
import unicodedata
from collections.abc import Callable
from typing import NamedTuple

from coop.errors import InputError, choices, located
from coop.formats.validation import LARGEST, short_repr
from coop.wording import counted

MAX_LENGTH = 2000  # characters
MAX_DEPTH = 150  # operations inside one another; each term of a sum counts as one

FUNCTIONS: dict[str, Callable[..., float]] = {
    **{name: getattr(math, name) for name in ("sin", "cos", "tan", "asin", "acos", "atan", "sinh", "cosh", "tanh")},
    **{name: getattr(math, name) for name in ("exp", "log", "sqrt")},
    **{function.__name__: function for function in (abs, min, max)},
    "sign": lambda x: (x > 0) - (x < 0),
    "step": lambda x: x >= 0,
}
_OPERATORS: dict[type, tuple[str, Callable[..., float]]] = {
    ast.Add: ("add", operator.add),
    ast.Sub: ("subtract", operator.sub),
    ast.Mult: ("multiply", operator.mul),
    ast.Div: ("divide", operator.truediv),
    ast.Pow: ("power", math.pow),
    ast.USub: ("negate", operator.neg),
}
_BINARY = ("add", "subtract", "multiply", "divide", "power", "min", "max")
_SYNONYMS = {"ln": "log", "arcsin": "asin", "arccos": "acos", "arctan": "atan", "sgn": "sign", "heaviside": "step"}
_SYMBOLS = str.maketrans(
    dict.fromkeys("−–‐", "-")
    | dict.fromkeys("×·⋅∙∗", "*")
    | dict.fromkeys("÷∕", "/")
    | dict.fromkeys("\u200b\u2060\u2061\ufeff", "")  # invisible, and copied along with typeset text
    | {"^": "**", "π": " pi ", "√": " sqrt "}
)
_ADVICE = {
    "°": "angles are in radians, so write 30*pi/180 for 30°",
    "|": "write abs(x) for |x|",
    "=": "write only the right-hand side",
    "\\": "write plain text, such as sin(2*pi*t), and not LaTeX",
    ".": "a point belongs in a number, so write sin and not np.sin, * and not .*",
    ";": "a comma separates arguments",
    **dict.fromkeys("<>", "write step(t - 1) for t > 1"),
    **dict.fromkeys("[]{}", "use round brackets"),
}
_TOKEN = re.compile(r"(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?|[^\W\d]\w*|\*\*|\S")
_COMMA = "write decimals with a point, as in 0.5"


class StackInstruction(NamedTuple):
    """`number` and `time` push a value. Any other operation replaces its arguments by its result."""

    operation: str
    number: float = 0.0

    @property
    def arguments(self) -> int:
        if self.operation in ("number", "time"):
            return 0
        return 2 if self.operation in _BINARY else 1


Program = tuple[StackInstruction, ...]


def parse_formula(formula: str | float) -> Program:
    """A number, or a text in t, in postfix order. Its constant parts are worked out already."""
    with located(f"the formula {short_repr(formula)}"):
        if isinstance(formula, bool) or not isinstance(formula, str | int | float):
            raise InputError('must be a number, or a text such as "0.3*sin(2*t)"')
        if not isinstance(formula, str):
            return _constant(formula, "it")
        if len(formula) > MAX_LENGTH:
            raise InputError(f"has {len(formula)} characters, and the limit is {MAX_LENGTH}")
        tokens = _tokens(formula)
        _check_order(tokens)
        source = " ".join(repr(float(token)) if _is_number(token) else token for token in tokens)
        try:
            tree = ast.parse(source, mode="eval")
        except SyntaxError:
            raise InputError("an operator or a comma lacks a value beside it") from None
        except (RecursionError, MemoryError):
            raise _too_deep() from None
        return _program(tree.body, 0)


def _too_deep() -> InputError:
    return InputError(f"is too deep: the limit is {MAX_DEPTH} brackets or operations inside one another")


def _is_number(token: str) -> bool:
    return re.match(r"\.?[0-9]", token) is not None


def _tokens(text: str) -> list[str]:
    """Numbers, known names and operators, each in its plain spelling."""
    text = re.sub("[⁺⁻]?[⁰¹²³⁴-⁹]+", r"^(\g<0>)", text)
    tokens = _TOKEN.findall(unicodedata.normalize("NFKC", text).translate(_SYMBOLS))
    if not tokens:
        raise InputError("is empty; write 0 for nothing")
    if odd := next((token for token in tokens if token in _ADVICE), None):
        raise InputError(f"{odd!r} has no meaning here: {_ADVICE[odd]}")
    for i, token in enumerate(tokens):
        if _is_number(token):
            _constant(float(token), token)
        elif token.isidentifier():
            tokens[i] = _name(token)
        elif token not in ("+", "-", "*", "/", "**", "(", ")", ","):
            raise InputError(f"{token!r} has no meaning here; the operators are + - * / and ** or ^")
    return tokens


def _name(token: str) -> str:
    name = _SYNONYMS.get(token.lower(), token.lower())
    if token == "t" or name == "pi" or name in FUNCTIONS:
        return name
    if token == "e":
        raise InputError("unknown name 'e': write exp(x) for e^x, and 2e-3 with no spaces")
    raise InputError(f"unknown name {token!r}; {choices(token, ['t', 'pi', *FUNCTIONS])}")


def _check_order(tokens: list[str]) -> None:
    """A product with no sign is refused, since 1/2t is read in two ways."""
    for token, following in itertools.pairwise([*tokens, ""]):
        if token in FUNCTIONS and following != "(":
            raise InputError(f"{token} needs brackets right after it, as in {token}(t) or {token}(t)^2")
        if _is_number(token) and _is_number(following):
            raise InputError(f"write one number, or an operator, for {token} {following}")
        ends_value = _is_number(token) or token in ("t", "pi", ")")
        if ends_value and (_is_number(following) or following.isidentifier() or following == "("):
            raise InputError(f"a product needs its sign: write {token}*{following}")
        if token == "," and following in (")", ""):
            raise InputError("a comma lacks a value after it")
    depths = list(itertools.accumulate((token == "(") - (token == ")") for token in tokens))
    if max(depths) > MAX_DEPTH:
        raise _too_deep()
    if depths[-1] or min(depths) < 0:
        raise InputError("its brackets do not match")


def _constant(value: float, source: str) -> Program:
    if not abs(value) <= LARGEST:
        raise InputError(f"{source} must be finite, and at most {LARGEST:g} in size")
    return (StackInstruction("number", float(value)),)


def _program(node: ast.expr, depth: int) -> Program:
    if depth > MAX_DEPTH:
        raise _too_deep()
    match node:
        case ast.Constant(value=float(value)):
            return (StackInstruction("number", value),)
        case ast.Name(id="t"):
            return (StackInstruction("time"),)
        case ast.Name():  # the only other is pi
            return (StackInstruction("number", math.pi),)
        case ast.UnaryOp(op=ast.UAdd()):
            return _program(node.operand, depth + 1)
        case ast.UnaryOp():
            name, function = _OPERATORS[type(node.op)]
            operands = [node.operand]
        case ast.BinOp():
            name, function = _OPERATORS[type(node.op)]
            operands = [node.left, node.right]
        case ast.Call(func=ast.Name(id=name), keywords=[]):
            function = FUNCTIONS[name]
            operands = node.args
        case ast.Tuple(elts=[_, *_]):
            raise InputError(f"a comma only separates the arguments of min and max; {_COMMA}")
        case _:
            raise InputError("an operator or a bracket lacks a value")
    instruction = StackInstruction(name)
    if len(operands) != instruction.arguments:
        advice = f"; {_COMMA}" if len(operands) > instruction.arguments else ""
        raise InputError(f"{name} takes {counted(instruction.arguments, 'argument')}, not {len(operands)}{advice}")
    parts = [_program(operand, depth + 1) for operand in operands]
    if name == "divide" and parts[1] == (StackInstruction("number", 0.0),):
        raise InputError("it divides by zero")
    if any(part[-1].operation != "number" for part in parts):
        return (*itertools.chain(*parts), instruction)
    source = re.sub(r"\.0\b", "", ast.unparse(node))[:60]
    try:
        value = function(*(part[0].number for part in parts))
    except OverflowError:
        value = math.inf
    except ValueError:
        raise InputError(f"{source} is not a finite real number") from None
    return _constant(value, source)
