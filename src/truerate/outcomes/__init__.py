"""What each row contributes: a failure, a number, a category or a model's prediction."""
