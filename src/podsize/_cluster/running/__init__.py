"""The pods and workloads that run now: their owners, sizes, templates and troubles."""
