"""Confidence intervals, and model fits on released files."""
