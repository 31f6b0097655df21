"""What results share, whatever their kind."""
