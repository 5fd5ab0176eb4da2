"""Signature files and priors files."""
