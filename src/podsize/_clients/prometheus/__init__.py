"""Usage from Prometheus and servers that speak its API."""
