"""What each command does beyond planning."""
