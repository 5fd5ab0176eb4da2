"""Discovery and reading of satellite products."""
