"""A batch of codes in, additive counts out; and the sources that supply batches."""
