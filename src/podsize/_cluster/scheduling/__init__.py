"""Which nodes a pod may use, by its constraints and its volumes."""
