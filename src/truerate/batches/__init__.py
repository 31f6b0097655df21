"""Work on data a batch at a time. Nothing here knows what a batch holds."""
