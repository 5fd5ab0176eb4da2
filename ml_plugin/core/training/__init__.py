"""Model fitting, cross-validation and training diagnostics."""
