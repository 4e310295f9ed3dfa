# Muster fills this with the key that seals its annotation on bound pods.
# It is kept, so that a later install still trusts the pods that are running.
apiVersion: v1
kind: Secret
metadata:
  name: muster-seal
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "muster.labels" . | nindent 4 }}
  annotations: {{- include "muster.keep" . | nindent 4 }}
type: Opaque
