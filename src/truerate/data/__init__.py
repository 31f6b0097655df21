"""Frames, files, logs and Spark tables as batches of typed columns."""
