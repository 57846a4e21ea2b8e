apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ include "podsize.name" . }}
  {{- include "podsize.metadata" . | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ include "podsize.clusterName" . }}
  labels:
    {{- include "podsize.labels" . | nindent 4 }}
rules:
  - apiGroups: [""]
    resources: [limitranges]
    verbs: [list, watch]
  - apiGroups: [scheduling.k8s.io]
    resources: [priorityclasses]
    verbs: [list, watch]
  - apiGroups: [node.k8s.io]
    resources: [runtimeclasses]
    verbs: [list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ include "podsize.clusterName" . }}
  labels:
    {{- include "podsize.labels" . | nindent 4 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: {{ include "podsize.clusterName" . }}
subjects:
  - kind: ServiceAccount
    name: {{ include "podsize.name" . }}
    namespace: {{ .Release.Namespace | quote }}
