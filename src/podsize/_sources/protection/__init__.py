"""Files that are not the user's to edit."""
