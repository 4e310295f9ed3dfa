{{- if .Values.rbac.aggregate }}
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: muster-view
  labels: {{- include "muster.labels" . | nindent 4 }}
    rbac.authorization.k8s.io/aggregate-to-view: "true"
rules:
  - apiGroups: [muster.dev]
    resources: [podgroups, podgroups/status, queues]
    verbs: [get, list, watch]
---
# No write to status: Muster trusts it after a restart.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: muster-edit
  labels: {{- include "muster.labels" . | nindent 4 }}
    rbac.authorization.k8s.io/aggregate-to-edit: "true"
rules:
  - apiGroups: [muster.dev]
    resources: [podgroups]
    verbs: [create, update, patch, delete, deletecollection]
{{- end }}
{{- $readers := .Values.rbac.queueReaders }}
{{- if include "muster.dropsEveryone" . }}
{{- $readers = without $readers "system:authenticated" }}
{{- end }}
{{- if $readers }}
---
# Queues are cluster-scoped, so a role in one namespace cannot grant this.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: muster-queue-reader
  labels: {{- include "muster.labels" . | nindent 4 }}
rules:
  - apiGroups: [muster.dev]
    resources: [queues]
    verbs: [get, list, watch]
  # The commands warn when no scheduler leads.
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [muster]
    verbs: [list]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: muster-queue-reader
  labels: {{- include "muster.labels" . | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: muster-queue-reader}
subjects:
  {{- range $readers }}
  - {apiGroup: rbac.authorization.k8s.io, kind: Group, name: {{ quote . }}}
  {{- end }}
{{- end }}
