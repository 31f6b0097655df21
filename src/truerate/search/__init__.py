"""The search for segments, on counts alone. It knows no measure by name."""
