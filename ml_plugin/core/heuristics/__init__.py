"""Inference of input properties that files do not declare."""
