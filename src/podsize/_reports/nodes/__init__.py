"""A survey of nodes, in each format."""
