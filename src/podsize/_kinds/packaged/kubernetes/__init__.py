"""Where the model of Kubernetes' own kinds ends."""
