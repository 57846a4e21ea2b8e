"""One workload's way from its object to its sizes, counts, autoscalers and gang."""
