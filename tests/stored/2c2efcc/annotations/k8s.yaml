apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
  annotations:
    podsize.dev/min-replicas: "2"
    podsize.dev/max-replicas: "5"
    podsize.dev/scale-on: cpu:70,queue-depth
    podsize.dev/ignore: limit-added
    podsize.dev/written: '{"v":1,"policy":{"spec/template/spec/containers/=app/resources":{"limits/memory":["1Gi"],"requests/cpu":["500m"],"requests/memory":["1Gi"]},"spec/template/spec/containers/=proxy/resources":{"limits/memory":["256Mi"],"requests/cpu":["63m"],"requests/memory":["256Mi"]}},"made":["spec/template/spec/containers/=app/resources","spec/template/spec/containers/=proxy/resources"]}'
spec:
  selector:
    matchLabels: {app: web}
  template:
    metadata:
      labels: {app: web}
      annotations:
        podsize.dev/memory: 1Gi
        podsize.dev/class.proxy: small
        podsize.dev/memory.proxy: 256Mi
    spec:
      containers:
        - name: app
          image: example.com/app:1
          resources:
            requests:
              cpu: 500m
              memory: 1Gi
            limits:
              memory: 1Gi
        - name: proxy
          image: example.com/proxy:1
          resources:
            requests:
              cpu: 63m
              memory: 256Mi
            limits:
              memory: 256Mi
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: web
  labels:
    app.kubernetes.io/managed-by: podsize
spec:
  scaleTargetRef:
    apiVersion: apps/v1
    kind: Deployment
    name: web
  minReplicas: 2
  maxReplicas: 5
  metrics:
    - type: Resource
      resource:
        name: cpu
        target:
          type: Utilization
          averageUtilization: 70
    - type: External
      external:
        metric:
          name: waiting
        target:
          type: Value
          value: 30
---
apiVersion: batch/v1
kind: Job
metadata:
  name: train
  annotations:
    podsize.dev/gang: all
    podsize.dev/written: '{"v":1,"policy":{"spec/template/metadata/annotations":{"scheduling.k8s.io~1group-name":["train"],"volcano.sh~1task-spec":["main"]},"spec/template/spec":{"schedulerName":["volcano"]},"spec/template/spec/containers/=main/resources":{"limits/memory":["128Mi"],"requests/cpu":["32m"],"requests/memory":["128Mi"]}},"made":["spec/template/spec/containers/=main/resources"]}'
spec:
  parallelism: 3
  template:
    spec:
      restartPolicy: Never
      containers:
        - name: main
          image: example.com/train:1
          resources:
            requests:
              cpu: 32m
              memory: 128Mi
            limits:
              memory: 128Mi
      schedulerName: volcano
    metadata:
      annotations:
        podsize.dev/class: small
        scheduling.k8s.io/group-name: train
        volcano.sh/task-spec: main
---
apiVersion: scheduling.volcano.sh/v1beta1
kind: PodGroup
metadata:
  name: train
  labels:
    app.kubernetes.io/managed-by: podsize
  annotations:
    podsize.dev/workload-kind: Job
spec:
  minMember: 3
  minResources:
    cpu: 96m
    memory: 384Mi
  queue: default
