"""Reading from files, a cluster and Prometheus."""
