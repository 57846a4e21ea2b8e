"""Following the objects that deploy other sources, such as an Application."""
