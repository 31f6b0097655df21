"""Draws results. Computes nothing, and knows no kind of result: each one describes itself."""
