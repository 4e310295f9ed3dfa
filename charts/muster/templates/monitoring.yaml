{{- $dashboard := .Values.metrics.grafanaDashboard | default dict }}
{{- $alerts := .Values.metrics.alerts | default dict }}
{{- if $dashboard.enabled }}
apiVersion: v1
kind: ConfigMap
metadata:
  name: muster-dashboard
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- merge (include "muster.labels" . | fromYaml) ($dashboard.labels | default dict) | toYaml | nindent 4 }}
data:
  muster.json: {{ .Files.Get "monitoring/dashboard.json" | quote }}
{{- end }}
{{- if $alerts.enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: muster
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- merge (include "muster.labels" . | fromYaml) ($alerts.labels | default dict) | toYaml | nindent 4 }}
spec:
  {{- .Files.Get "monitoring/alerts.yaml"
    | replace "LONG_WAIT_SECONDS" ($alerts.longWaitSeconds | int64 | toString)
    | replace "EVICTIONS_PER_HOUR" ($alerts.evictionsPerHour | int64 | toString)
    | fromYaml | toYaml | nindent 2 }}
{{- end }}
