"""The tile engine, its task types and its accumulators."""
