"""Which files may be edited, and how a value gets into their text."""
