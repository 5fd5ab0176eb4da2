"""Numerical methods on arrays, with numpy and scipy only."""
