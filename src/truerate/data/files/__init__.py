"""Files as people have them, read into one typed frame."""
