"""Where Argo CD takes a release's values from."""
