"""Which workload a pod belongs to."""
