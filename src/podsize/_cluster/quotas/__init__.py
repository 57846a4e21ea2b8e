"""ResourceQuotas and ClusterResourceQuotas, and what they charge for a pod or an object."""
