"""One translation into pod sets for each workload kind."""
