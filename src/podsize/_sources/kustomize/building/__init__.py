"""Running Kustomize on a checked copy of an overlay's files."""
