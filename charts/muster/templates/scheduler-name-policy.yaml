{{- $api := include "muster.policyApi" . }}
{{- if $api }}
apiVersion: {{ $api }}
kind: MutatingAdmissionPolicy
metadata:
  name: muster-scheduler-name
  labels: {{- include "muster.labels" . | nindent 4 }}
spec:
  failurePolicy: Ignore
  reinvocationPolicy: IfNeeded
  matchConstraints:
    objectSelector:
      matchExpressions:
        - {key: muster.dev/pod-group, operator: Exists}
    resourceRules:
      - {apiGroups: [""], apiVersions: [v1], resources: [pods], operations: [CREATE]}
  # The API server has filled in the default by now.
  matchConditions:
    - name: names-no-scheduler
      expression: object.spec.schedulerName == "default-scheduler"
  mutations:
    - patchType: JSONPatch
      jsonPatch:
        expression: '[JSONPatch{op: "add", path: "/spec/schedulerName", value: "{{ first .Values.schedulerNames }}"}]'
---
apiVersion: {{ $api }}
kind: MutatingAdmissionPolicyBinding
metadata:
  name: muster-scheduler-name
  labels: {{- include "muster.labels" . | nindent 4 }}
spec:
  policyName: muster-scheduler-name
{{- end }}
