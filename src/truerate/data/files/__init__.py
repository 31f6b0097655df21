"""Reads CSV, Parquet, workbooks, JSON and logs as one table, and infers the columns' types."""
