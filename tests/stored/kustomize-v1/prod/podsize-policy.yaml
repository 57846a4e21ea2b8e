# Written by podsize from the policy. Do not edit: every write recomputes it.
apiVersion: builtin
kind: PatchTransformer
metadata:
  name: podsize-policy.prod-api.shop.deployment.apps
target:
  group: apps
  kind: Deployment
  namespace: shop
  name: prod-api
patch: |
  apiVersion: apps/v1
  kind: Deployment
  metadata:
    name: prod-api
  spec:
    template:
      spec:
        containers:
        - name: app
          resources:
            requests:
              cpu: 250m
              memory: 512Mi
            limits:
              memory: 512Mi
---
apiVersion: builtin
kind: PatchTransformer
metadata:
  name: podsize-policy.prod-web.shop.deployment.apps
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
              memory: 512Mi
            limits:
              memory: 512Mi
---
apiVersion: builtin
kind: PatchTransformer
metadata:
  name: podsize-policy.prod-worker.shop.deployment.apps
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
              memory: 512Mi
            limits:
              memory: 512Mi
