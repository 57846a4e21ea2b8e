"""Text to objects as kubectl reads it, with positions, and edits back to text."""
