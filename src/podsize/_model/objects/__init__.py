"""Kubernetes objects as they were read, and the pods and workloads in them."""
