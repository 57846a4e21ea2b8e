# Written by podsize from the policy. Do not edit: every write recomputes it.
apiVersion: v1
kind: ConfigMap
metadata:
  name: web-podsize
  namespace: shop
data:
  values.yaml: |
    resources:
      requests:
        cpu: 250m
        memory: 512Mi
      limits:
        memory: 512Mi
