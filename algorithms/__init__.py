"""The Processing provider, and one module per algorithm, which wraps a job of `ml_plugin`."""
