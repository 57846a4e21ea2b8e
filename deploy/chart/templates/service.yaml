apiVersion: v1
kind: Service
metadata:
  name: {{ include "podsize.name" . }}
  {{- include "podsize.metadata" . | nindent 2 }}
spec:
  selector:
    {{- include "podsize.selector" . | nindent 4 }}
  ports:
    - {name: https, port: 443, targetPort: https}
