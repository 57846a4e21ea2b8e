# Written by podsize from the policy. Do not edit: every write recomputes it.
apiVersion: builtin
kind: PatchTransformer
metadata:
  name: podsize-policy
patch: |
  apiVersion: apps/v1
  kind: Deployment
  metadata:
    name: api
  spec:
    template:
      spec:
        containers:
        - name: app
          resources:
            requests:
              memory: 512Mi
            limits:
              memory: 512Mi
  ---
  apiVersion: apps/v1
  kind: Deployment
  metadata:
    name: web
  spec:
    template:
      spec:
        containers:
        - name: app
          resources:
            requests:
              memory: 512Mi
            limits:
              memory: 512Mi
---
apiVersion: builtin
kind: PatchTransformer
metadata:
  name: podsize-policy.ray.raycluster.ray.io
target:
  group: ray[.]io
  kind: RayCluster
  name: ray
patch: |
  - op: test
    path: /spec/headGroupSpec/template/spec/containers/0/name
    value: app
  - op: add
    path: /spec/headGroupSpec/template/spec/containers/0/resources/limits
    value:
      memory: 512Mi
  - op: add
    path: /spec/headGroupSpec/template/spec/containers/0/resources/requests/memory
    value: 512Mi
