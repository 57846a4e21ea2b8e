apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
  namespace: shop
  annotations:
    podsize.dev/written: '{"v":1,"annotation":{"spec/template/spec/containers/=app/resources":{"limits/memory":["2Gi"],"requests/memory":["2Gi","1Gi"]}},"made":["metadata/annotations","spec/template/spec/containers/=app/resources/limits"]}'
spec:
  replicas: 2
  selector:
    matchLabels: {app: web}
  template:
    metadata:
      labels: {app: web}
      annotations: {podsize.dev/memory: 2Gi}
    spec:
      containers:
        - name: app
          image: example.com/app:1
          resources: {requests: {cpu: 500m, memory: 2Gi}, limits: {memory: 2Gi}}
