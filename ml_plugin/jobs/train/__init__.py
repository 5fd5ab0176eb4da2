"""The `train` tool."""
