"""`find_segments`, `find_weak_spots` and their result."""
