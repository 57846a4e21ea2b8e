"""Whether the planned pods fit their ResourceQuotas."""
