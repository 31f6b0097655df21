"""Shares corrected for the mistakes of the classifier that counted them, and their checks."""
