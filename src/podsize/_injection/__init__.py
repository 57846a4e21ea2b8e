"""What sidecar injectors add to a pod on its way in."""
