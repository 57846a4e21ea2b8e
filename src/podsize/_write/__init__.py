"""From a plan to the edits of the files that hold its sizes."""
