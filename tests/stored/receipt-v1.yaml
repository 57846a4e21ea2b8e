apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
  annotations:
    podsize.dev/written: '{"v":1,"policy":{"spec/template/spec":{"tolerations":[[{"key":"own","operator":"Exists"},{"key":"general","operator":"Exists"}],[{"key":"own","operator":"Exists"}]]},"spec/template/spec/containers/=app/resources":{"limits/memory":["1Gi"],"requests/cpu":["250m"],"requests/memory":["1Gi"]},"spec/template/spec/initContainers/=setup/resources":{"limits/memory":["1Gi"],"requests/cpu":["250m"],"requests/memory":["1Gi"]},"spec/template/spec/nodeSelector":{"example.com~1pool":["general"]}},"made":["metadata/annotations","spec/template/spec/containers/=app/resources/limits","spec/template/spec/containers/=app/resources/requests","spec/template/spec/nodeSelector"],"nulls":["spec/template/spec/initContainers/=setup/resources"]}'
spec:
  selector:
    matchLabels: {app: web}
  template:
    metadata:
      labels: {app: web}
    spec:
      tolerations:
      - key: own
        operator: Exists
      - key: general
        operator: Exists
      initContainers:
      - name: setup
        image: example.com/setup
        resources:
          requests:
            cpu: 250m
            memory: 1Gi
          limits:
            memory: 1Gi
      containers:
      - name: app
        image: example.com/app
        resources:  # left to the class
          requests:
            cpu: 250m
            memory: 1Gi
          limits:
            memory: 1Gi
      nodeSelector:
        example.com/pool: general
