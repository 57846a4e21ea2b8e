"""What `verify` found, in each format."""
