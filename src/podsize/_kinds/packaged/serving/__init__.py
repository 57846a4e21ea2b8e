"""These kinds run services, and roll them out or scale them in their own way."""
