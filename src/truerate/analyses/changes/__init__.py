"""`find_changes` and its result."""
