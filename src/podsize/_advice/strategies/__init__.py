"""From usage to an estimate, and how well that would have done."""
