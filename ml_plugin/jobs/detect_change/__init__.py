"""The `detect_change` tool."""
