"""One module for each project's workload kinds."""
