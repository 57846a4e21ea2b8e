"""Whether the planned pods fit the nodes."""
