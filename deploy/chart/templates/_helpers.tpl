{{- define "podsize.name" -}}
{{- ternary .Release.Name (printf "podsize-%s" .Release.Name) (hasPrefix "podsize" .Release.Name) | replace "." "-" | trunc 63 | trimSuffix "-" -}}
{{- end -}}

{{/* Releases of one name in two namespaces must not share cluster-wide objects. */}}
{{- define "podsize.clusterName" -}}
{{ include "podsize.name" . }}.{{ .Release.Namespace }}
{{- end -}}

{{- define "podsize.host" -}}
{{ include "podsize.name" . }}.{{ .Release.Namespace }}.svc
{{- end -}}

{{- define "podsize.selector" -}}
app.kubernetes.io/name: podsize
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end -}}

{{- define "podsize.labels" -}}
{{ include "podsize.selector" . }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
{{- end -}}

{{- define "podsize.metadata" -}}
namespace: {{ .Release.Namespace | quote }}
labels:
  {{- include "podsize.labels" . | nindent 2 }}
{{- end -}}
