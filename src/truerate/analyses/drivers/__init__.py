"""`find_drivers` and its result."""
