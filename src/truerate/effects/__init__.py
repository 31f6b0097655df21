"""A model of each row's expected value, as a few effects: conditions and curves.

The search proposes effects, on observed against expected. Only additive counts are used.
"""
