apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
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
      initContainers:
      - name: setup
        image: example.com/setup
        resources:
      containers:
      - name: app
        image: example.com/app
        resources: {}  # left to the class
