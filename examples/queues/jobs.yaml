# A queue with four GPUs, and three Jobs that want some. See docs/reference/queues.md.
apiVersion: kueue.x-k8s.io/v1beta2
kind: ResourceFlavor
metadata: {name: a100}
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: ClusterQueue
metadata: {name: research}
spec:
  namespaceSelector: {}
  resourceGroups:
    - coveredResources: [cpu, nvidia.com/gpu]
      flavors:
        - name: a100
          resources:
            - {name: cpu, nominalQuota: 32}
            - {name: nvidia.com/gpu, nominalQuota: 4}
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: LocalQueue
metadata: {name: main, namespace: ml}
spec: {clusterQueue: research}
---
apiVersion: batch/v1
kind: Job
metadata:
  name: tune
  namespace: ml
  labels: {kueue.x-k8s.io/queue-name: main}
spec:
  parallelism: 3
  template:
    spec:
      restartPolicy: Never
      containers:
        - name: main
          image: example.com/tune:1
          resources:
            requests: {cpu: 2}
            limits: {nvidia.com/gpu: 1}
---
apiVersion: batch/v1
kind: Job
metadata:
  name: score
  namespace: ml
  labels: {kueue.x-k8s.io/queue-name: main}
spec:
  parallelism: 2
  template:
    spec:
      restartPolicy: Never
      containers:
        - name: main
          image: example.com/score:1
          resources:
            requests: {cpu: 2}
            limits: {nvidia.com/gpu: 1}
---
apiVersion: batch/v1
kind: Job
metadata:
  name: train
  namespace: ml
  labels: {kueue.x-k8s.io/queue-name: main}
spec:
  parallelism: 8
  template:
    spec:
      restartPolicy: Never
      containers:
        - name: main
          image: example.com/train:1
          resources:
            requests: {cpu: 2}
            limits: {nvidia.com/gpu: 1}
