"""Changes to what a chart renders, as changes to its values."""
