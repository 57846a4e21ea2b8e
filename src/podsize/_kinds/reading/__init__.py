"""Reading what many kinds share: pods, counts and roles."""
