{{- if .Values.certManager.enabled }}
{{- $name := include "podsize.name" . }}
{{- if not .Values.certManager.issuerRef }}
# A lasting CA signs the serving certificate, so that a renewal needs no new caBundle.
apiVersion: cert-manager.io/v1
kind: Issuer
metadata:
  name: {{ $name }}-self-signed
  {{- include "podsize.metadata" . | nindent 2 }}
spec:
  selfSigned: {}
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  name: {{ $name }}-ca
  {{- include "podsize.metadata" . | nindent 2 }}
spec:
  isCA: true
  commonName: podsize-ca
  duration: 87600h
  secretName: {{ $name }}-ca
  issuerRef: {kind: Issuer, name: {{ $name }}-self-signed}
---
apiVersion: cert-manager.io/v1
kind: Issuer
metadata:
  name: {{ $name }}-ca
  {{- include "podsize.metadata" . | nindent 2 }}
spec:
  ca:
    secretName: {{ $name }}-ca
---
{{- end }}
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  name: {{ $name }}
  {{- include "podsize.metadata" . | nindent 2 }}
spec:
  dnsNames: [{{ include "podsize.host" . }}]
  secretName: {{ $name }}-issued
  issuerRef: {{ .Values.certManager.issuerRef | default (dict "kind" "Issuer" "name" (printf "%s-ca" $name)) | toJson }}
{{- end }}
