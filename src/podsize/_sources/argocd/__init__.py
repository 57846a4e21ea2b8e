"""Argo CD: what an Application deploys."""
