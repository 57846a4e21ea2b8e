"""Whether the planned pods fit their quotas and nodes."""
