"""Tiles, and array operations that do not depend on a model."""
