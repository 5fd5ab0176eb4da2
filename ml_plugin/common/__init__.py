"""Errors, options and limits, which every layer imports. It loads without numpy."""
