{{- /* A ConfigMap holds 1 MiB, so reasons and backtests are left out. */}}
{{- $advice := .Values.recommendations | default "{\"recommendations\": []}" | mustFromJson }}
{{- if not (hasKey $advice "recommendations") }}
{{- fail "recommendations must be the output of podsize recommend -o json" }}
{{- end }}
{{- range $advice.recommendations }}
{{- $_ := unset (unset . "reasons") "backtest" }}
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
