"""From changes to what a chart renders to the values that bring them about."""
