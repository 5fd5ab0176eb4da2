"""Class-conditional density models and their estimators."""
