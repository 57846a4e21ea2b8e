"""What the advice comes to for many containers: savings, nodes and their order."""
