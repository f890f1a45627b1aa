"""Equations of motion as SymPy expressions, and as text, LaTeX and Python."""
