"""What a search looks for. A new kind of search is one more `Measure`."""
