"""What podsize decides: classes, resizes, autoscalers and gangs."""
