"""Any other renderer, through a command that the policy names."""
