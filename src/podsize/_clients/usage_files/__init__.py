"""Usage from CSV files."""
