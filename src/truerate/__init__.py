"""Rates you can trust."""
