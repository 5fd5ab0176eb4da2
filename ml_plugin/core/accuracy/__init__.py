"""Sample allocation, and estimators of area and accuracy."""
