"""From the flags and the policy to environments, with their sources read."""
