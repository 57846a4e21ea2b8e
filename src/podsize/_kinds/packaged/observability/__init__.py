"""These kinds collect, store and show metrics and traces."""
