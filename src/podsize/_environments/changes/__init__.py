"""Reading environments with other files: those of a git revision, or of a trial of `write`."""
