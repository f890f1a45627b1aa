"""The result of a derivation."""

import os
from dataclasses import dataclass
from typing import Any

from coop import folders
from coop.errors import InputError
from coop.formats import files
from coop.symbolic.terms import EquationTerms
from coop.symbolic.writers.c import c_module
from coop.symbolic.writers.destination import check_destination
from coop.symbolic.writers.latex import latex_document
from coop.symbolic.writers.matlab import matlab_function
from coop.symbolic.writers.python import python_module
from coop.symbolic.writers.text import as_dict, text_document

MOST_DIGITS = 17  # which tell any two floats apart


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Equations(EquationTerms):
    """M(q) q̈ + C(q, q̇) q̇ + G(q) + friction(q̇) = τ + J(q)ᵀ F, as SymPy expressions in plain symbols.

    Made by `derive` and `lagrange`. F acts on the tool. It and the tool's six-vectors are in world axes, at the tool,
    linear part first. A system from `lagrange` has no tool: there `wrench` is empty, and the tool's entries are None.

    The terms are attributes named as the generated functions are, from `mass_matrix` to `potential_energy`. The symbols
    are in `coordinates`, `velocities`, `accelerations`, `torques` and `wrench`. `title`, `names`, `notes` and
    `warnings` are text.

    Attributes:
        motion: The equation of motion of each coordinate.
        parameters: Each parameter's value, or None if it has none.
        meanings: Each parameter's description.
        definitions: Each named subexpression `z_i`, in order. They hide a dependence on q, so differentiate the
            equations only if there are none.
    """

    def text(self, digits: int = 6) -> str:
        """The equations as plain text, for reading.

        Args:
            digits: The significant digits of each number, from 1 to 17.

        Raises:
            InputError: `digits` is out of range.
        """
        return text_document(self, _checked(digits))

    def latex(self, digits: int = 6) -> str:
        """The equations as a whole document for pdflatex.

        Args:
            digits: The significant digits of each number, from 1 to 17.

        Raises:
            InputError: `digits` is out of range.
        """
        return latex_document(self, _checked(digits))

    def python(self) -> str:
        """The source of a module that needs only NumPy.

        Raises:
            InputError: An energy that was given to `lagrange` has a function that NumPy lacks.
        """
        return python_module(self)

    def matlab(self, name: str = "equations") -> str:
        """The text of a function file for MATLAB and Octave, which returns a struct of function handles.

        Args:
            name: The function's, which must be its file's too.

        Raises:
            InputError: That cannot be a function's name, or an energy has a function that MATLAB lacks.
        """
        return matlab_function(self, name)

    def c(self) -> str:
        """The source of C99 functions that need only libm.

        Raises:
            InputError: An energy that was given to `lagrange` has a function that C lacks.
        """
        return c_module(self)

    def to_dict(self) -> dict[str, Any]:
        """For JSON, with each expression as text at full precision."""
        return as_dict(self)

    def save(self, file: str | os.PathLike[str]) -> None:
        """Write the equations to a file.

        Args:
            file: Its suffix chooses the form: .txt, .tex, .py, .m or .c.

        Raises:
            InputError: The suffix is another, or the file cannot be written.
        """
        path = check_destination(file)
        writers = {
            ".txt": self.text,
            ".tex": self.latex,
            ".py": self.python,
            ".m": lambda: self.matlab(path.stem),
            ".c": self.c,
        }
        content = writers[path.suffix.lower()]()
        files.make_folder(path.parent)
        with folders.single_file(path) as scratch:
            scratch.write_text(content, encoding="utf-8", newline="")

    def __str__(self) -> str:
        return self.text()

    def __repr__(self) -> str:
        return f"<Equations of {self.title}: {', '.join(self.names)}>"


def _checked(digits: int) -> int:
    if not isinstance(digits, int) or not 1 <= digits <= MOST_DIGITS:
        raise InputError(f"digits = {digits!r}: must be a whole number from 1 to {MOST_DIGITS}")
    return digits
