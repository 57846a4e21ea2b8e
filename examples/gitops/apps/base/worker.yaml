apiVersion: apps/v1
kind: Deployment
metadata:
  name: worker
spec:
  replicas: ${WORKERS}
  selector:
    matchLabels: {app: worker}
  template:
    metadata:
      labels: {app: worker}
    spec:
      containers:
        - name: worker
          image: example.com/shop/worker:1.0
          resources:
            requests: {cpu: 250m, memory: 256Mi}
