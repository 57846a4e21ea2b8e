"""What `diff` alone reads: an earlier revision, and the files of what could not be rendered."""
