apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: {{ include "podsize.name" . }}
  {{- include "podsize.metadata" . | nindent 2 }}
spec:
  maxUnavailable: 1
  selector:
    matchLabels:
      {{- include "podsize.selector" . | nindent 6 }}
