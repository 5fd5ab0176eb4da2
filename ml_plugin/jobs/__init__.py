"""One job per tool. Their functions are the Python API."""
