"""Rates and metrics by given groups."""
