# Each team may use only its own queue, and can get GPUs only through Muster.
# Give the teams the built-in role `edit` in their namespaces, and install the
# chart with defaultQueue=false so that a new namespace starts with no quota.
apiVersion: v1
kind: Namespace
metadata:
  name: vision
  labels: {muster.dev/queue: vision}
---
apiVersion: muster.dev/v1alpha1
kind: Queue
metadata:
  name: vision
spec:
  quota: {nvidia.com/gpu: 8}
  namespaceSelector:
    matchLabels: {muster.dev/queue: vision}
---
apiVersion: v1
kind: Namespace
metadata:
  name: speech
  labels: {muster.dev/queue: speech}
---
apiVersion: muster.dev/v1alpha1
kind: Queue
metadata:
  name: speech
spec:
  quota: {nvidia.com/gpu: 24}
  namespaceSelector:
    matchLabels: {muster.dev/queue: speech}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: keep-the-run
spec:
  matchConstraints:
    resourceRules:
      - {apiGroups: [""], apiVersions: [v1], resources: [pods], operations: [UPDATE]}
  validations:
    - expression: >-
        !oldObject.metadata.?annotations[?"muster.dev/run"].hasValue() ||
        object.metadata.?annotations[?"muster.dev/run"] == oldObject.metadata.?annotations[?"muster.dev/run"]
      message: the annotation muster.dev/run may not be edited or removed
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: keep-the-run
spec:
  policyName: keep-the-run
  validationActions: [Deny]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: gpus-through-muster
spec:
  matchConstraints:
    resourceRules:
      - {apiGroups: [""], apiVersions: [v1], resources: [pods], operations: [CREATE]}
      - {apiGroups: [""], apiVersions: [v1], resources: [pods/resize], operations: [UPDATE]}
  variables:
    - name: wantsGpus
      expression: >-
        (object.spec.containers + object.spec.?initContainers.orValue([]))
        .exists(c, c.?resources.?limits[?"nvidia.com/gpu"].hasValue())
  validations:
    - expression: >-
        request.operation != "CREATE" || !variables.wantsGpus ||
        (object.spec.schedulerName == "muster" && !has(object.spec.nodeName))
      message: "a pod with GPUs needs schedulerName: muster, and may not set nodeName"
    # Needed only if quotas name cpu or memory, which a resize can raise after admission.
    - expression: request.operation == "CREATE" || object.spec.schedulerName != "muster"
      message: a pod that Muster admitted may not be resized
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: gpus-through-muster
spec:
  policyName: gpus-through-muster
  validationActions: [Deny]
  matchResources:
    namespaceSelector:
      matchExpressions:
        # Add the namespace of a GPU operator whose own pods ask for GPUs.
        - {key: kubernetes.io/metadata.name, operator: NotIn, values: [kube-system]}
