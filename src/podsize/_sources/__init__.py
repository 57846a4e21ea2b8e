"""Everything that reads from or writes to the outside world."""
