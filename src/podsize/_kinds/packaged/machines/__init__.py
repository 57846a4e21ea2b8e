"""These kinds run virtual machines."""
