"""What sources need of the operating system: running programs, and replacing files safely."""
