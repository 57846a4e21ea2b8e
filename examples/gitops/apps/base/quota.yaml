apiVersion: v1
kind: ResourceQuota
metadata:
  name: budget
spec:
  hard:
    requests.memory: ${MEMORY_BUDGET}
