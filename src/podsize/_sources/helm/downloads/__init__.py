"""Downloads of charts from repositories and registries."""
