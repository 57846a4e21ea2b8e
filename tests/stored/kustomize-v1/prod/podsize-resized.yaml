# Written by podsize: the sizes that you asked for. You may change the values.
apiVersion: builtin
kind: PatchTransformer
metadata:
  name: podsize-resized.prod-web.shop.deployment.apps
target:
  group: apps
  kind: Deployment
  namespace: shop
  name: prod-web
patch: |
  apiVersion: apps/v1
  kind: Deployment
  metadata:
    name: prod-web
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
  name: podsize-resized.prod-worker.shop.deployment.apps
target:
  group: apps
  kind: Deployment
  namespace: shop
  name: prod-worker
patch: |
  apiVersion: apps/v1
  kind: Deployment
  metadata:
    name: prod-worker
  spec:
    template:
      spec:
        containers:
        - name: app
          resources:
            requests:
              cpu: 700m
