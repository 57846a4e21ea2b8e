"""Where Flux takes a release's values from."""
