{{- if .Values.podDisruptionBudget.enabled }}
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: muster
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "muster.labels" . | nindent 4 }}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {{- include "muster.selector" . | nindent 6 }}
{{- end }}
{{- if .Values.flowSchema.enabled }}
---
apiVersion: flowcontrol.apiserver.k8s.io/v1
kind: FlowSchema
metadata:
  name: muster-leader-election
  labels: {{- include "muster.labels" . | nindent 4 }}
spec:
  matchingPrecedence: 200
  priorityLevelConfiguration: {name: leader-election}
  distinguisherMethod: {type: ByUser}
  rules:
    - subjects:
        - kind: ServiceAccount
          serviceAccount: {name: muster, namespace: {{ .Release.Namespace | quote }}}
      resourceRules:
        - apiGroups: [coordination.k8s.io]
          resources: [leases]
          namespaces: [{{ .Release.Namespace | quote }}]
          verbs: [get, create, update]
{{- end }}
{{- if hasPrefix "system-" (.Values.priorityClassName | default "") }}
---
# GKE and some others admit a pod of a system class only to a namespace that has a quota for it.
apiVersion: v1
kind: ResourceQuota
metadata:
  name: muster
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "muster.labels" . | nindent 4 }}
spec:
  # It limits nothing, as the namespace may be kube-system, with a pod for each node.
  hard: {pods: 1G}
  scopeSelector:
    matchExpressions:
      - {scopeName: PriorityClass, operator: In, values: [{{ .Values.priorityClassName | quote }}]}
{{- end }}
