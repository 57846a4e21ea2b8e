"""Which autoscaler drives a workload, and when it scales."""
