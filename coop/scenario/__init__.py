"""Scenarios: the file format, and loading and changing them."""
