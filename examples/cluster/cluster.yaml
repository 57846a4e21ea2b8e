# Four nodes in two zones and what runs on them, cut down from what kubectl get prints.
apiVersion: v1
kind: Node
metadata: {name: node-a, labels: {topology.kubernetes.io/zone: zone-1}}
status: {allocatable: {cpu: 4, memory: 16Gi}}
---
apiVersion: v1
kind: Node
metadata: {name: node-b, labels: {topology.kubernetes.io/zone: zone-1}}
status: {allocatable: {cpu: 4, memory: 16Gi}}
---
apiVersion: v1
kind: Node
metadata: {name: node-c, labels: {topology.kubernetes.io/zone: zone-2}}
status: {allocatable: {cpu: 4, memory: 16Gi}}
---
apiVersion: v1
kind: Node
metadata: {name: node-d, labels: {topology.kubernetes.io/zone: zone-2}}
status: {allocatable: {cpu: 4, memory: 16Gi}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web, namespace: shop}
spec:
  replicas: 3
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      containers:
        - name: app
          image: example.com/web:1
          resources: {requests: {cpu: 1, memory: 1Gi}}
---
apiVersion: v1
kind: Pod
metadata:
  name: web-6d4cf56db6-x7k2p
  namespace: shop
  labels: {app: web}
  ownerReferences:
    - {apiVersion: apps/v1, kind: ReplicaSet, name: web-6d4cf56db6, controller: true}
spec:
  nodeName: node-b
  containers:
    - name: app
      resources: {requests: {cpu: 1, memory: 1Gi}}
status: {phase: Running}
---
apiVersion: v1
kind: Pod
metadata:
  name: web-6d4cf56db6-q9m4t
  namespace: shop
  labels: {app: web}
  ownerReferences:
    - {apiVersion: apps/v1, kind: ReplicaSet, name: web-6d4cf56db6, controller: true}
spec:
  nodeName: node-c
  containers:
    - name: app
      resources: {requests: {cpu: 1, memory: 1Gi}}
status: {phase: Running}
---
apiVersion: v1
kind: Pod
metadata:
  name: web-6d4cf56db6-w2n8z
  namespace: shop
  labels: {app: web}
  ownerReferences:
    - {apiVersion: apps/v1, kind: ReplicaSet, name: web-6d4cf56db6, controller: true}
spec:
  nodeName: node-d
  containers:
    - name: app
      resources: {requests: {cpu: 1, memory: 1Gi}}
status: {phase: Running}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: ledger, namespace: shop}
spec:
  replicas: 1
  selector: {matchLabels: {app: ledger}}
  template:
    metadata: {labels: {app: ledger}}
    spec:
      containers:
        - name: app
          image: example.com/ledger:1
          resources: {requests: {cpu: 1, memory: 1Gi}, limits: {memory: 4Gi}}
---
apiVersion: v1
kind: Pod
metadata:
  name: ledger-6d4cf56db6-h5v6r
  namespace: shop
  labels: {app: ledger}
  ownerReferences:
    - {apiVersion: apps/v1, kind: ReplicaSet, name: ledger-6d4cf56db6, controller: true}
spec:
  nodeName: node-a
  containers:
    - name: app
      resources: {requests: {cpu: 1, memory: 1Gi}, limits: {memory: 4Gi}}
status: {phase: Running}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: ledger, namespace: shop}
spec:
  minAvailable: 1
  selector: {matchLabels: {app: ledger}}
