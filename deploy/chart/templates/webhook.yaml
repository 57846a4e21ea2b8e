{{- $name := include "podsize.name" . }}
{{- $secret := dict }}
{{- if not .Values.certManager.enabled }}
{{- /* The Secret is made here because the webhook below needs the same CA. */}}
{{- $secret = dig "data" dict (lookup "v1" "Secret" .Release.Namespace (printf "%s-tls" $name)) }}
{{- if not (hasKey $secret "ca.crt") }}
{{- $ca := genCA "podsize-ca" 3650 }}
{{- $pair := genSignedCert $name nil (list (include "podsize.host" .)) 3650 $ca }}
{{- $secret = dict "ca.crt" (b64enc $ca.Cert) "tls.crt" (b64enc $pair.Cert) "tls.key" (b64enc $pair.Key) }}
{{- end }}
apiVersion: v1
kind: Secret
metadata:
  name: {{ $name }}-tls
  {{- include "podsize.metadata" . | nindent 2 }}
type: kubernetes.io/tls
data:
  {{- toYaml $secret | nindent 2 }}
---
{{- end }}
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata:
  name: {{ include "podsize.clusterName" . }}
  labels:
    {{- include "podsize.labels" . | nindent 4 }}
  {{- if .Values.certManager.enabled }}
  annotations:
    cert-manager.io/inject-ca-from: {{ .Release.Namespace }}/{{ $name }}
  {{- end }}
webhooks:
  - name: pods.podsize.dev
    admissionReviewVersions: [v1]
    sideEffects: None
    reinvocationPolicy: IfNeeded
    failurePolicy: {{ .Values.webhook.failurePolicy }}
    timeoutSeconds: {{ .Values.webhook.timeoutSeconds }}
    clientConfig:
      service:
        name: {{ $name }}
        namespace: {{ .Release.Namespace | quote }}
        path: /mutate
      {{- with get $secret "ca.crt" }}
      caBundle: {{ . }}
      {{- end }}
    rules:
      - apiGroups: [""]
        apiVersions: [v1]
        resources: [pods]
        operations: [CREATE]
        scope: Namespaced
    namespaceSelector:
      matchLabels:
        {{- range $key, $value := .Values.webhook.namespaceLabels }}
        {{ quote $key }}: {{ quote $value }}
        {{- end }}
      matchExpressions:
        - key: kubernetes.io/metadata.name
          operator: NotIn
          values: {{ concat (list .Release.Namespace "kube-system") .Values.webhook.excludedNamespaces | uniq | toJson }}
    {{- with .Values.webhook.objectSelector }}
    objectSelector: {{ toJson . }}
    {{- end }}
