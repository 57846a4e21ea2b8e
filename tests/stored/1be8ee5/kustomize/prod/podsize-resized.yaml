# Written by podsize: the sizes that you asked for. You may change the values.
apiVersion: builtin
kind: PatchTransformer
metadata:
  name: podsize-resized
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
              cpu: 400m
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
              cpu: 300m
---
apiVersion: builtin
kind: PatchTransformer
metadata:
  name: podsize-resized.ray.raycluster.ray.io
target:
  group: ray[.]io
  kind: RayCluster
  name: ray
patch: |
  - op: test
    path: /spec/headGroupSpec/template/spec/containers/0/name
    value: app
  - op: add
    path: /spec/headGroupSpec/template/spec/containers/0/resources
    value:
      requests:
        cpu: 700m
