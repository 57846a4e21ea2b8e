"""The server: HTTP, TLS, watches, logs and metrics."""
