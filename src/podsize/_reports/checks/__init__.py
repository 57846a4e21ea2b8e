"""Each check's own figures, in each format. Its HTML is in `html/templates/checks`."""
