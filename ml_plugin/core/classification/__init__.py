"""Signatures, decision rules, priors and spatial context."""
