"""Each check's own figures, in each format. Its HTML is in `templates/checks`."""
