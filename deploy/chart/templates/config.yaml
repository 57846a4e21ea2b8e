{{- /* A ConfigMap holds 1 MiB, so what only explains the advice is left out. */}}
{{- $advice := .Values.recommendations | default "{\"recommendations\": []}" | mustFromJson }}
{{- if not (hasKey $advice "recommendations") }}
{{- fail "recommendations must be the output of podsize recommend -o json" }}
{{- end }}
{{- range $advice.recommendations }}
{{- $entry := . }}
{{- range list "reasons" "backtest" "held" "saving" "risk" }}
{{- $_ := unset $entry . }}
{{- end }}
{{- end }}
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ include "podsize.name" . }}
  {{- include "podsize.metadata" . | nindent 2 }}
data:
  {{- /* Both files always exist, so that giving one later restarts nothing. */}}
  policy.yaml: {{ .Values.policy | default "apiVersion: podsize.dev/v1\nkind: Policy\n" | toJson }}
  recommendations.json: {{ pick $advice "schemaVersion" "recommendations" | toJson | toJson }}
