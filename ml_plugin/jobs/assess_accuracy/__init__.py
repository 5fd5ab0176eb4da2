"""The `assess_accuracy` tool."""
