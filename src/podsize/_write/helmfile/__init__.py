"""Where helmfile takes a release's values from."""
