"""The smoothed tree itself, without scikit-learn, which takes a second to import."""
