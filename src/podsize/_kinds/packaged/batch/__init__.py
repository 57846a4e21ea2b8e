"""These kinds run jobs that end, such as training runs, or groups of pods that start together."""
