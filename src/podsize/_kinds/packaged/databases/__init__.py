"""These kinds run databases and search engines."""
