"""What podsize works out once: within a run, and between runs."""
