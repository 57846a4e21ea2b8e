"""Results as text: a folder for each command, and what they share."""
