"""What podsize keeps between runs."""
