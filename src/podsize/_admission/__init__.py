"""What the API server does to a pod."""
