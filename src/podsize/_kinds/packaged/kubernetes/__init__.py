"""This folder lists where the model of Kubernetes' own kinds ends."""
