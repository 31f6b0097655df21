"""A column's summary, the conditions that it offers, and each row's code."""
