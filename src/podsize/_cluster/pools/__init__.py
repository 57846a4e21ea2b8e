"""What adds nodes to a cluster: the policy's pools, Karpenter, Fargate and Autopilot."""
