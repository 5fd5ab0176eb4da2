"""HTML reports: one module per tool, and their shared elements."""
