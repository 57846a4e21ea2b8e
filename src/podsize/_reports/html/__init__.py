"""Self-contained HTML reports, and the figures that only they show."""
