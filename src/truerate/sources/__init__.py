"""Whatever the user passes as data, in memory, on disk or on a cluster, becomes `Data`."""
