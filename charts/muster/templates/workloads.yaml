# Muster schedules without these rights, but the pods of a kind that it may not read wait, and Bookings are ignored.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: muster-workloads
  labels: {{- include "muster.labels" . | nindent 4 }}
rules:
  {{- $read := include "muster.jobKinds" . | fromYaml }}
  - {apiGroups: [apiextensions.k8s.io], resources: [customresourcedefinitions], verbs: [list, watch]}
  - {apiGroups: [muster.dev], resources: [bookings], verbs: [list, watch]}
  - {apiGroups: [muster.dev], resources: [bookings/status], verbs: [patch]}
  {{- if not (regexMatch "^0+[dhm]?$" (toString .Values.probation)) }}
  - {apiGroups: [""], resources: [nodes], verbs: [patch]}
  {{- end }}
  {{- range $group, $plurals := $read }}
  - {apiGroups: [{{ $group }}], resources: [{{ $plurals }}], verbs: [list, watch]}
  {{- end }}
  {{- range .Values.workloadKinds }}
  - {apiGroups: [{{ .apiVersion | dir | quote }}], resources: [{{ quote .plural }}], verbs: [list, watch]}
  {{- end }}
  {{- if ne (toString .Values.patchJobs) "false" }}
  {{- $patched := omit $read "argoproj.io" "batch.paddlepaddle.org" "batch.volcano.sh" }}
  {{- range $group, $plurals := merge (dict "batch" "jobs") $patched }}
  - {apiGroups: [{{ $group }}], resources: [{{ $plurals }}], verbs: [patch]}
  {{- end }}
  {{- range .Values.workloadKinds }}
  {{- if or .suspend .end }}
  - {apiGroups: [{{ .apiVersion | dir | quote }}], resources: [{{ quote .plural }}], verbs: [patch]}
  {{- end }}
  {{- end }}
  {{- end }}
  # Older CRDs of these have no status subresource, so their status is written with the object.
  {{- range list "scheduling.incubator.k8s.io" "scheduling.run.ai" "scheduling.sigs.dev" "scheduling.sigs.k8s.io" "scheduling.volcano.sh" "scheduling.x-k8s.io" }}
  - {apiGroups: [{{ . }}], resources: [podgroups], verbs: [list, watch, patch]}
  - {apiGroups: [{{ . }}], resources: [podgroups/status], verbs: [patch]}
  {{- end }}
  - {apiGroups: [scheduling.k8s.io], resources: [compositepodgroups, podgroups], verbs: [list, watch]}
  - {apiGroups: [scheduling.k8s.io], resources: [compositepodgroups/status, podgroups/status], verbs: [patch]}
  - {apiGroups: [resource.k8s.io], resources: [deviceclasses, devicetaintrules, resourceclaims, resourceclaimtemplates, resourceslices], verbs: [list, watch]}
  - {apiGroups: [resource.k8s.io], resources: [resourceclaims, resourceclaims/binding, resourceclaims/status], verbs: [patch]}
  - {apiGroups: [resource.k8s.io], resources: [resourceclaims], verbs: [create, delete]}
  - {apiGroups: [scheduling.volcano.sh], resources: [queues, elasticresourcequotas], verbs: [list, watch]}
  - {apiGroups: [scheduling.volcano.sh], resources: [queues/status, elasticresourcequotas/status], verbs: [patch]}
  - {apiGroups: [kai.scheduler], resources: [topologies], verbs: [list, watch]}
  - {apiGroups: [topology.volcano.sh], resources: [hypernodes], verbs: [list, watch]}
  {{- range list "scheduling.sigs.k8s.io" "scheduling.x-k8s.io" }}
  - {apiGroups: [{{ . }}], resources: [elasticquotas], verbs: [list, watch]}
  - {apiGroups: [{{ . }}], resources: [elasticquotas/status], verbs: [patch]}
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: muster-workloads
  labels: {{- include "muster.labels" . | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: muster-workloads}
subjects:
  - {kind: ServiceAccount, name: muster, namespace: {{ .Release.Namespace | quote }}}
