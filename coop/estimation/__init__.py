"""Fitting a robot's or an object's parameters to measurements."""
