apiVersion: apps/v1
kind: Deployment
metadata:
  name: orders
  namespace: shop
  annotations:
    podsize.dev/max-replicas: "3"
    podsize.dev/scale-on: queue-depth
spec:
  selector:
    matchLabels: {app: orders}
  template:
    metadata:
      labels: {app: orders}
      annotations:
        podsize.dev/class: compute
    spec:
      containers:
        - name: worker
          image: example.com/shop/orders:2.4.1
