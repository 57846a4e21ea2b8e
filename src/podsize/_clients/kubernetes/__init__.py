"""Reading from an API server."""
