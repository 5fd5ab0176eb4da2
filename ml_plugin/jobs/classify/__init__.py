"""The `classify` tool."""
