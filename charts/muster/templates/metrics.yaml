apiVersion: v1
kind: Service
metadata:
  name: muster-metrics
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "muster.labels" . | nindent 4 }}
spec:
  # A replica that is not ready is the one whose metrics matter most.
  publishNotReadyAddresses: true
  selector: {{- include "muster.selector" . | nindent 4 }}
  ports:
    - {name: metrics, port: {{ .Values.metrics.port }}, targetPort: metrics}
{{- if .Values.metrics.serviceMonitor.enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: muster
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- merge (include "muster.labels" . | fromYaml) .Values.metrics.serviceMonitor.labels | toYaml | nindent 4 }}
spec:
  selector:
    matchLabels: {{- include "muster.selector" . | nindent 6 }}
  endpoints:
    - {port: metrics, interval: {{ .Values.metrics.serviceMonitor.interval }}}
{{- end }}
