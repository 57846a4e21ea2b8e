"""These kinds run message brokers and stream processors."""
