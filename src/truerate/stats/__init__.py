"""Pure functions on counts: smoothing, priors, tests, intervals. No tables, no I/O."""
