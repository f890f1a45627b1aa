"""Robots: reading their descriptions, and building them with Pinocchio."""
