"""What is running, and what is not known of it."""
