apiVersion: v1
kind: Namespace
metadata:
  name: shop
---
apiVersion: v1
kind: LimitRange
metadata:
  name: guardrails
  namespace: shop
spec:
  limits:
    - type: Container
      min: {cpu: 10m, memory: 16Mi}
---
apiVersion: v1
kind: ResourceQuota
metadata:
  name: budget
  namespace: shop
spec:
  hard:
    requests.cpu: "11"
    requests.memory: 20Gi
