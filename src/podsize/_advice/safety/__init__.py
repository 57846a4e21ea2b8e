"""What keeps advice from killing, throttling or rescaling a workload."""
