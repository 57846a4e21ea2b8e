apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
  namespace: shop
  annotations:
    podsize.dev/min-replicas: "2"
    podsize.dev/max-replicas: "8"
    podsize.dev/scale-on: cpu:70
spec:
  selector:
    matchLabels: {app: web}
  template:
    metadata:
      labels: {app: web}
    spec:
      containers:
        - name: app
          image: example.com/shop/web:2.4.1
          ports:
            - containerPort: 8080
          resources:
            requests:
              cpu: 500m # Chosen before the launch.
              memory: 512Mi
            limits:
              memory: 1Gi
        - name: proxy
          image: example.com/shop/proxy:1.9.0
---
apiVersion: v1
kind: Service
metadata:
  name: web
  namespace: shop
spec:
  selector: {app: web}
  ports:
    - {port: 80, targetPort: 8080}
