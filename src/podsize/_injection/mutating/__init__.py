"""Admission policies that can change a pod's containers or sizes. None is evaluated."""
