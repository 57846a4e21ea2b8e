"""The decision for one pod."""
