"""Conditions, their prices, and the search for segments."""
