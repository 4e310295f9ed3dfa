---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: podgroups.muster.dev
spec:
  group: muster.dev
  names:
    categories:
    - muster
    kind: PodGroup
    plural: podgroups
    shortNames:
    - mpg
    singular: podgroup
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.queue
      name: Queue
      type: string
    - jsonPath: .status.phase
      name: Phase
      type: string
    - jsonPath: .spec.minMember
      name: Min
      type: integer
    - jsonPath: .status.waiting
      name: Waiting
      type: integer
    - jsonPath: .status.running
      name: Running
      type: integer
    - jsonPath: .status.reason
      name: Reason
      type: string
    - jsonPath: .status.position
      name: Position
      priority: 1
      type: integer
    - jsonPath: .status.estimatedStart
      name: Start
      priority: 1
      type: string
    - jsonPath: .status.forecast.start
      name: Forecast
      priority: 1
      type: string
    - jsonPath: .status.user
      name: User
      priority: 1
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    - jsonPath: .status.message
      name: Message
      type: string
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: "A PodGroup is a set of pods that are bound all together or not at all. Pods join it with the label muster.dev/pod-group and schedulerName: muster."
        properties:
          spec:
            description: What the group needs before any of its pods is bound.
            properties:
              booking:
                description: >-
                  The Booking whose nodes it may use. That must name the group's queue, or one
                  above it.
                maxLength: 253
                minLength: 1
                nullable: true
                type: string
              checkpointSeconds:
                description: >-
                  The job saves its work this often, so an eviction loses no more. Victims are
                  chosen by the work that they would lose.
                format: int64
                maximum: 315360000.0
                minimum: 1.0
                nullable: true
                type: integer
              maxPodsPerNode:
                description: "The most members on one node. Default: no limit."
                format: int32
                maximum: 100000.0
                minimum: 1.0
                nullable: true
                type: integer
              maxRuntimeSeconds:
                description: "The pods are deleted, and the group fails, this long after admission. It lets the group use room that is reserved for later. Default: that of its queue, or no limit."
                format: int64
                maximum: 315360000.0
                minimum: 1.0
                nullable: true
                type: integer
              maxWaitSeconds:
                description: "How long the group may wait for its first start, once its members are all present. Default: no limit."
                format: int64
                maximum: 315360000.0
                minimum: 1.0
                nullable: true
                type: integer
              minMember:
                description: How many members must have a node and quota before any is bound.
                format: int32
                maximum: 100000.0
                minimum: 1.0
                type: integer
              minResources:
                additionalProperties:
                  maxItems: 0
                  maxLength: 64
                  maxProperties: 0
                  minItems: 1
                  minProperties: 1
                  minimum: 0.0
                  not:
                    enum:
                    - true
                    - false
                  pattern: ^\+?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]{1,9})?$
                  x-kubernetes-preserve-unknown-fields: true
                description: >-
                  What the whole job needs. It must be free at admission, and what the pods do
                  not yet cover is held as quota.
                maxProperties: 256
                type: object
              onMaxWait:
                description: "After maxWaitSeconds: Wait (say so and keep waiting; the default), Fail (delete the pods) or Relax (bind members one by one)."
                enum:
                - Wait
                - Fail
                - Relax
                nullable: true
                type: string
              preemptible:
                description: "Whether it may be evicted for other groups. If false, it never takes its queue beyond its guarantee. Default: true."
                nullable: true
                type: boolean
              priorityClassName:
                description: "The PriorityClass that orders the group inside its queue. Default: the lowest priority among the members."
                maxLength: 253
                minLength: 1
                nullable: true
                type: string
              queue:
                description: "The Queue that is charged. Default: the namespace's label muster.dev/queue, else \"default\"."
                maxLength: 253
                minLength: 1
                nullable: true
                type: string
              recovery:
                description: What happens when a running group loses a member.
                nullable: true
                properties:
                  holdSeconds:
                    description: "How long the lost member's room and quota are held for a replacement. Default: 120."
                    format: int64
                    maximum: 315360000.0
                    minimum: 0.0
                    nullable: true
                    type: integer
                  onTimeout:
                    description: >-
                      Keep (leave the survivors running; the default) or Requeue (delete them, so
                      that the group waits again as a whole).
                    enum:
                    - Keep
                    - Requeue
                    nullable: true
                    type: string
                  readyTimeoutSeconds:
                    description: "The pods are deleted, and the group waits again after a back-off, unless its minimum has been Ready this long after admission. Default: no limit."
                    format: int64
                    maximum: 315360000.0
                    minimum: 1.0
                    nullable: true
                    type: integer
                  restartHoldSeconds:
                    description: "How long the room is held when all members have gone, and their job will make them again. Default: 30."
                    format: int64
                    maximum: 315360000.0
                    minimum: 0.0
                    nullable: true
                    type: integer
                  spares:
                    description: "Room for so many further members of the largest role is held and charged, and lent to preemptible work until a member is lost. More than minMember counts as minMember. Default: 0."
                    format: int32
                    maximum: 256.0
                    minimum: 0.0
                    nullable: true
                    type: integer
                  timeoutSeconds:
                    description: "How long replacements may find no room before onTimeout applies. Default: 600."
                    format: int64
                    maximum: 315360000.0
                    minimum: 0.0
                    nullable: true
                    type: integer
                type: object
              roles:
                description: A minimum for each kind of member. Their sum may not exceed minMember.
                items:
                  description: One kind of member, such as the parameter servers or the workers.
                  properties:
                    late:
                      description: >-
                        Set this if the role's pods are created only after the others run. Room is then
                        held for them.
                      nullable: true
                      properties:
                        affinity:
                          description: As in the pod's spec.
                          nullable: true
                          properties:
                            nodeAffinity:
                              description: Describes node affinity scheduling rules for the pod.
                              properties:
                                preferredDuringSchedulingIgnoredDuringExecution:
                                  description: >-
                                    The scheduler will prefer to schedule pods to nodes that satisfy the affinity
                                    expressions specified by this field, but it may choose a node that violates one or
                                    more of the expressions. The node that is most preferred is the one with the
                                    greatest sum of weights, i.e. for each node that meets all of the scheduling
                                    requirements (resource request, requiredDuringScheduling affinity expressions, etc.),
                                    compute a sum by iterating through the elements of this field and adding "weight"
                                    to the sum if the node matches the corresponding matchExpressions; the node(s)
                                    with the highest sum are the most preferred.
                                  items:
                                    description: >-
                                      An empty preferred scheduling term matches all objects with implicit weight 0
                                      (i.e. it's a no-op). A null preferred scheduling term matches no objects (i.e. is
                                      also a no-op).
                                    properties:
                                      preference:
                                        description: A node selector term, associated with the corresponding weight.
                                        properties:
                                          matchExpressions:
                                            description: A list of node selector requirements by node's labels.
                                            items:
                                              description: >-
                                                A node selector requirement is a selector that contains values, a key, and an
                                                operator that relates the key and values.
                                              properties:
                                                key:
                                                  description: The label key that the selector applies to.
                                                  type: string
                                                operator:
                                                  description: >-
                                                    Represents a key's relationship to a set of values. Valid operators are In,
                                                    NotIn, Exists, DoesNotExist. Gt, and Lt.
                                                  type: string
                                                values:
                                                  description: >-
                                                    An array of string values. If the operator is In or NotIn, the values array
                                                    must be non-empty. If the operator is Exists or DoesNotExist, the values array must
                                                    be empty. If the operator is Gt or Lt, the values array must have a single
                                                    element, which will be interpreted as an integer. This array is replaced during a
                                                    strategic merge patch.
                                                  items:
                                                    type: string
                                                  type: array
                                              required:
                                              - key
                                              - operator
                                              type: object
                                            type: array
                                          matchFields:
                                            description: A list of node selector requirements by node's fields.
                                            items:
                                              description: >-
                                                A node selector requirement is a selector that contains values, a key, and an
                                                operator that relates the key and values.
                                              properties:
                                                key:
                                                  description: The label key that the selector applies to.
                                                  type: string
                                                operator:
                                                  description: >-
                                                    Represents a key's relationship to a set of values. Valid operators are In,
                                                    NotIn, Exists, DoesNotExist. Gt, and Lt.
                                                  type: string
                                                values:
                                                  description: >-
                                                    An array of string values. If the operator is In or NotIn, the values array
                                                    must be non-empty. If the operator is Exists or DoesNotExist, the values array must
                                                    be empty. If the operator is Gt or Lt, the values array must have a single
                                                    element, which will be interpreted as an integer. This array is replaced during a
                                                    strategic merge patch.
                                                  items:
                                                    type: string
                                                  type: array
                                              required:
                                              - key
                                              - operator
                                              type: object
                                            type: array
                                        type: object
                                      weight:
                                        description: >-
                                          Weight associated with matching the corresponding nodeSelectorTerm, in the
                                          range 1-100.
                                        format: int32
                                        type: integer
                                    required:
                                    - preference
                                    - weight
                                    type: object
                                  type: array
                                requiredDuringSchedulingIgnoredDuringExecution:
                                  description: >-
                                    If the affinity requirements specified by this field are not met at scheduling
                                    time, the pod will not be scheduled onto the node. If the affinity requirements
                                    specified by this field cease to be met at some point during pod execution (e.g.
                                    due to an update), the system may or may not try to eventually evict the pod from
                                    its node.
                                  properties:
                                    nodeSelectorTerms:
                                      description: Required. A list of node selector terms. The terms are ORed.
                                      items:
                                        description: >-
                                          A null or empty node selector term matches no objects. The requirements of them
                                          are ANDed. The TopologySelectorTerm type implements a subset of the
                                          NodeSelectorTerm.
                                        properties:
                                          matchExpressions:
                                            description: A list of node selector requirements by node's labels.
                                            items:
                                              description: >-
                                                A node selector requirement is a selector that contains values, a key, and an
                                                operator that relates the key and values.
                                              properties:
                                                key:
                                                  description: The label key that the selector applies to.
                                                  type: string
                                                operator:
                                                  description: >-
                                                    Represents a key's relationship to a set of values. Valid operators are In,
                                                    NotIn, Exists, DoesNotExist. Gt, and Lt.
                                                  type: string
                                                values:
                                                  description: >-
                                                    An array of string values. If the operator is In or NotIn, the values array
                                                    must be non-empty. If the operator is Exists or DoesNotExist, the values array must
                                                    be empty. If the operator is Gt or Lt, the values array must have a single
                                                    element, which will be interpreted as an integer. This array is replaced during a
                                                    strategic merge patch.
                                                  items:
                                                    type: string
                                                  type: array
                                              required:
                                              - key
                                              - operator
                                              type: object
                                            type: array
                                          matchFields:
                                            description: A list of node selector requirements by node's fields.
                                            items:
                                              description: >-
                                                A node selector requirement is a selector that contains values, a key, and an
                                                operator that relates the key and values.
                                              properties:
                                                key:
                                                  description: The label key that the selector applies to.
                                                  type: string
                                                operator:
                                                  description: >-
                                                    Represents a key's relationship to a set of values. Valid operators are In,
                                                    NotIn, Exists, DoesNotExist. Gt, and Lt.
                                                  type: string
                                                values:
                                                  description: >-
                                                    An array of string values. If the operator is In or NotIn, the values array
                                                    must be non-empty. If the operator is Exists or DoesNotExist, the values array must
                                                    be empty. If the operator is Gt or Lt, the values array must have a single
                                                    element, which will be interpreted as an integer. This array is replaced during a
                                                    strategic merge patch.
                                                  items:
                                                    type: string
                                                  type: array
                                              required:
                                              - key
                                              - operator
                                              type: object
                                            type: array
                                        type: object
                                      type: array
                                  required:
                                  - nodeSelectorTerms
                                  type: object
                              type: object
                            podAffinity:
                              description: >-
                                Describes pod affinity scheduling rules (e.g. co-locate this pod in the same
                                node, zone, etc. as some other pod(s)).
                              properties:
                                preferredDuringSchedulingIgnoredDuringExecution:
                                  description: >-
                                    The scheduler will prefer to schedule pods to nodes that satisfy the affinity
                                    expressions specified by this field, but it may choose a node that violates one or
                                    more of the expressions. The node that is most preferred is the one with the
                                    greatest sum of weights, i.e. for each node that meets all of the scheduling
                                    requirements (resource request, requiredDuringScheduling affinity expressions, etc.),
                                    compute a sum by iterating through the elements of this field and adding "weight"
                                    to the sum if the node has pods which matches the corresponding podAffinityTerm;
                                    the node(s) with the highest sum are the most preferred.
                                  items:
                                    description: >-
                                      The weights of all of the matched WeightedPodAffinityTerm fields are added
                                      per-node to find the most preferred node(s)
                                    properties:
                                      podAffinityTerm:
                                        description: Required. A pod affinity term, associated with the corresponding weight.
                                        properties:
                                          labelSelector:
                                            description: >-
                                              A label query over a set of resources, in this case pods. If it's null, this
                                              PodAffinityTerm matches with no Pods.
                                            properties:
                                              matchExpressions:
                                                description: >-
                                                  matchExpressions is a list of label selector requirements. The requirements are
                                                  ANDed.
                                                items:
                                                  description: >-
                                                    A label selector requirement is a selector that contains values, a key, and an
                                                    operator that relates the key and values.
                                                  properties:
                                                    key:
                                                      description: key is the label key that the selector applies to.
                                                      type: string
                                                    operator:
                                                      description: >-
                                                        operator represents a key's relationship to a set of values. Valid operators
                                                        are In, NotIn, Exists and DoesNotExist.
                                                      type: string
                                                    values:
                                                      description: >-
                                                        values is an array of string values. If the operator is In or NotIn, the values
                                                        array must be non-empty. If the operator is Exists or DoesNotExist, the values
                                                        array must be empty. This array is replaced during a strategic merge patch.
                                                      items:
                                                        type: string
                                                      type: array
                                                  required:
                                                  - key
                                                  - operator
                                                  type: object
                                                type: array
                                              matchLabels:
                                                additionalProperties:
                                                  type: string
                                                description: >-
                                                  matchLabels is a map of {key,value} pairs. A single {key,value} in the
                                                  matchLabels map is equivalent to an element of matchExpressions, whose key field is
                                                  "key", the operator is "In", and the values array contains only "value". The
                                                  requirements are ANDed.
                                                type: object
                                            type: object
                                          matchLabelKeys:
                                            description: >-
                                              MatchLabelKeys is a set of pod label keys to select which pods will be taken
                                              into consideration. The keys are used to lookup values from the incoming pod
                                              labels, those key-value labels are merged with `labelSelector` as `key in (value)` to
                                              select the group of existing pods which pods will be taken into consideration for
                                              the incoming pod's pod (anti) affinity. Keys that don't exist in the incoming pod
                                              labels will be ignored. The default value is empty. The same key is forbidden to
                                              exist in both matchLabelKeys and labelSelector. Also, matchLabelKeys cannot be
                                              set when labelSelector isn't set.
                                            items:
                                              type: string
                                            type: array
                                          mismatchLabelKeys:
                                            description: >-
                                              MismatchLabelKeys is a set of pod label keys to select which pods will be taken
                                              into consideration. The keys are used to lookup values from the incoming pod
                                              labels, those key-value labels are merged with `labelSelector` as `key notin
                                              (value)` to select the group of existing pods which pods will be taken into
                                              consideration for the incoming pod's pod (anti) affinity. Keys that don't exist in the
                                              incoming pod labels will be ignored. The default value is empty. The same key is
                                              forbidden to exist in both mismatchLabelKeys and labelSelector. Also, mismatchLabelKeys
                                              cannot be set when labelSelector isn't set.
                                            items:
                                              type: string
                                            type: array
                                          namespaceSelector:
                                            description: >-
                                              A label query over the set of namespaces that the term applies to. The term is
                                              applied to the union of the namespaces selected by this field and the ones listed
                                              in the namespaces field. null selector and null or empty namespaces list means
                                              "this pod's namespace". An empty selector ({}) matches all namespaces.
                                            properties:
                                              matchExpressions:
                                                description: >-
                                                  matchExpressions is a list of label selector requirements. The requirements are
                                                  ANDed.
                                                items:
                                                  description: >-
                                                    A label selector requirement is a selector that contains values, a key, and an
                                                    operator that relates the key and values.
                                                  properties:
                                                    key:
                                                      description: key is the label key that the selector applies to.
                                                      type: string
                                                    operator:
                                                      description: >-
                                                        operator represents a key's relationship to a set of values. Valid operators
                                                        are In, NotIn, Exists and DoesNotExist.
                                                      type: string
                                                    values:
                                                      description: >-
                                                        values is an array of string values. If the operator is In or NotIn, the values
                                                        array must be non-empty. If the operator is Exists or DoesNotExist, the values
                                                        array must be empty. This array is replaced during a strategic merge patch.
                                                      items:
                                                        type: string
                                                      type: array
                                                  required:
                                                  - key
                                                  - operator
                                                  type: object
                                                type: array
                                              matchLabels:
                                                additionalProperties:
                                                  type: string
                                                description: >-
                                                  matchLabels is a map of {key,value} pairs. A single {key,value} in the
                                                  matchLabels map is equivalent to an element of matchExpressions, whose key field is
                                                  "key", the operator is "In", and the values array contains only "value". The
                                                  requirements are ANDed.
                                                type: object
                                            type: object
                                          namespaces:
                                            description: >-
                                              namespaces specifies a static list of namespace names that the term applies to.
                                              The term is applied to the union of the namespaces listed in this field and the
                                              ones selected by namespaceSelector. null or empty namespaces list and null
                                              namespaceSelector means "this pod's namespace".
                                            items:
                                              type: string
                                            type: array
                                          topologyKey:
                                            description: >-
                                              This pod should be co-located (affinity) or not co-located (anti-affinity) with
                                              the pods matching the labelSelector in the specified namespaces, where
                                              co-located is defined as running on a node whose value of the label with key topologyKey
                                              matches that of any node on which any of the selected pods is running. Empty
                                              topologyKey is not allowed.
                                            type: string
                                        required:
                                        - topologyKey
                                        type: object
                                      weight:
                                        description: >-
                                          weight associated with matching the corresponding podAffinityTerm, in the range
                                          1-100.
                                        format: int32
                                        type: integer
                                    required:
                                    - podAffinityTerm
                                    - weight
                                    type: object
                                  type: array
                                requiredDuringSchedulingIgnoredDuringExecution:
                                  description: >-
                                    If the affinity requirements specified by this field are not met at scheduling
                                    time, the pod will not be scheduled onto the node. If the affinity requirements
                                    specified by this field cease to be met at some point during pod execution (e.g.
                                    due to a pod label update), the system may or may not try to eventually evict the
                                    pod from its node. When there are multiple elements, the lists of nodes
                                    corresponding to each podAffinityTerm are intersected, i.e. all terms must be satisfied.
                                  items:
                                    description: >-
                                      Defines a set of pods (namely those matching the labelSelector relative to the
                                      given namespace(s)) that this pod should be co-located (affinity) or not
                                      co-located (anti-affinity) with, where co-located is defined as running on a node whose
                                      value of the label with key <topologyKey> matches that of any node on which a pod
                                      of the set of pods is running
                                    properties:
                                      labelSelector:
                                        description: >-
                                          A label query over a set of resources, in this case pods. If it's null, this
                                          PodAffinityTerm matches with no Pods.
                                        properties:
                                          matchExpressions:
                                            description: >-
                                              matchExpressions is a list of label selector requirements. The requirements are
                                              ANDed.
                                            items:
                                              description: >-
                                                A label selector requirement is a selector that contains values, a key, and an
                                                operator that relates the key and values.
                                              properties:
                                                key:
                                                  description: key is the label key that the selector applies to.
                                                  type: string
                                                operator:
                                                  description: >-
                                                    operator represents a key's relationship to a set of values. Valid operators
                                                    are In, NotIn, Exists and DoesNotExist.
                                                  type: string
                                                values:
                                                  description: >-
                                                    values is an array of string values. If the operator is In or NotIn, the values
                                                    array must be non-empty. If the operator is Exists or DoesNotExist, the values
                                                    array must be empty. This array is replaced during a strategic merge patch.
                                                  items:
                                                    type: string
                                                  type: array
                                              required:
                                              - key
                                              - operator
                                              type: object
                                            type: array
                                          matchLabels:
                                            additionalProperties:
                                              type: string
                                            description: >-
                                              matchLabels is a map of {key,value} pairs. A single {key,value} in the
                                              matchLabels map is equivalent to an element of matchExpressions, whose key field is
                                              "key", the operator is "In", and the values array contains only "value". The
                                              requirements are ANDed.
                                            type: object
                                        type: object
                                      matchLabelKeys:
                                        description: >-
                                          MatchLabelKeys is a set of pod label keys to select which pods will be taken
                                          into consideration. The keys are used to lookup values from the incoming pod
                                          labels, those key-value labels are merged with `labelSelector` as `key in (value)` to
                                          select the group of existing pods which pods will be taken into consideration for
                                          the incoming pod's pod (anti) affinity. Keys that don't exist in the incoming pod
                                          labels will be ignored. The default value is empty. The same key is forbidden to
                                          exist in both matchLabelKeys and labelSelector. Also, matchLabelKeys cannot be
                                          set when labelSelector isn't set.
                                        items:
                                          type: string
                                        type: array
                                      mismatchLabelKeys:
                                        description: >-
                                          MismatchLabelKeys is a set of pod label keys to select which pods will be taken
                                          into consideration. The keys are used to lookup values from the incoming pod
                                          labels, those key-value labels are merged with `labelSelector` as `key notin
                                          (value)` to select the group of existing pods which pods will be taken into
                                          consideration for the incoming pod's pod (anti) affinity. Keys that don't exist in the
                                          incoming pod labels will be ignored. The default value is empty. The same key is
                                          forbidden to exist in both mismatchLabelKeys and labelSelector. Also, mismatchLabelKeys
                                          cannot be set when labelSelector isn't set.
                                        items:
                                          type: string
                                        type: array
                                      namespaceSelector:
                                        description: >-
                                          A label query over the set of namespaces that the term applies to. The term is
                                          applied to the union of the namespaces selected by this field and the ones listed
                                          in the namespaces field. null selector and null or empty namespaces list means
                                          "this pod's namespace". An empty selector ({}) matches all namespaces.
                                        properties:
                                          matchExpressions:
                                            description: >-
                                              matchExpressions is a list of label selector requirements. The requirements are
                                              ANDed.
                                            items:
                                              description: >-
                                                A label selector requirement is a selector that contains values, a key, and an
                                                operator that relates the key and values.
                                              properties:
                                                key:
                                                  description: key is the label key that the selector applies to.
                                                  type: string
                                                operator:
                                                  description: >-
                                                    operator represents a key's relationship to a set of values. Valid operators
                                                    are In, NotIn, Exists and DoesNotExist.
                                                  type: string
                                                values:
                                                  description: >-
                                                    values is an array of string values. If the operator is In or NotIn, the values
                                                    array must be non-empty. If the operator is Exists or DoesNotExist, the values
                                                    array must be empty. This array is replaced during a strategic merge patch.
                                                  items:
                                                    type: string
                                                  type: array
                                              required:
                                              - key
                                              - operator
                                              type: object
                                            type: array
                                          matchLabels:
                                            additionalProperties:
                                              type: string
                                            description: >-
                                              matchLabels is a map of {key,value} pairs. A single {key,value} in the
                                              matchLabels map is equivalent to an element of matchExpressions, whose key field is
                                              "key", the operator is "In", and the values array contains only "value". The
                                              requirements are ANDed.
                                            type: object
                                        type: object
                                      namespaces:
                                        description: >-
                                          namespaces specifies a static list of namespace names that the term applies to.
                                          The term is applied to the union of the namespaces listed in this field and the
                                          ones selected by namespaceSelector. null or empty namespaces list and null
                                          namespaceSelector means "this pod's namespace".
                                        items:
                                          type: string
                                        type: array
                                      topologyKey:
                                        description: >-
                                          This pod should be co-located (affinity) or not co-located (anti-affinity) with
                                          the pods matching the labelSelector in the specified namespaces, where
                                          co-located is defined as running on a node whose value of the label with key topologyKey
                                          matches that of any node on which any of the selected pods is running. Empty
                                          topologyKey is not allowed.
                                        type: string
                                    required:
                                    - topologyKey
                                    type: object
                                  type: array
                              type: object
                            podAntiAffinity:
                              description: >-
                                Describes pod anti-affinity scheduling rules (e.g. avoid putting this pod in
                                the same node, zone, etc. as some other pod(s)).
                              properties:
                                preferredDuringSchedulingIgnoredDuringExecution:
                                  description: >-
                                    The scheduler will prefer to schedule pods to nodes that satisfy the
                                    anti-affinity expressions specified by this field, but it may choose a node that violates
                                    one or more of the expressions. The node that is most preferred is the one with
                                    the greatest sum of weights, i.e. for each node that meets all of the scheduling
                                    requirements (resource request, requiredDuringScheduling anti-affinity expressions,
                                    etc.), compute a sum by iterating through the elements of this field and
                                    subtracting "weight" from the sum if the node has pods which matches the corresponding
                                    podAffinityTerm; the node(s) with the highest sum are the most preferred.
                                  items:
                                    description: >-
                                      The weights of all of the matched WeightedPodAffinityTerm fields are added
                                      per-node to find the most preferred node(s)
                                    properties:
                                      podAffinityTerm:
                                        description: Required. A pod affinity term, associated with the corresponding weight.
                                        properties:
                                          labelSelector:
                                            description: >-
                                              A label query over a set of resources, in this case pods. If it's null, this
                                              PodAffinityTerm matches with no Pods.
                                            properties:
                                              matchExpressions:
                                                description: >-
                                                  matchExpressions is a list of label selector requirements. The requirements are
                                                  ANDed.
                                                items:
                                                  description: >-
                                                    A label selector requirement is a selector that contains values, a key, and an
                                                    operator that relates the key and values.
                                                  properties:
                                                    key:
                                                      description: key is the label key that the selector applies to.
                                                      type: string
                                                    operator:
                                                      description: >-
                                                        operator represents a key's relationship to a set of values. Valid operators
                                                        are In, NotIn, Exists and DoesNotExist.
                                                      type: string
                                                    values:
                                                      description: >-
                                                        values is an array of string values. If the operator is In or NotIn, the values
                                                        array must be non-empty. If the operator is Exists or DoesNotExist, the values
                                                        array must be empty. This array is replaced during a strategic merge patch.
                                                      items:
                                                        type: string
                                                      type: array
                                                  required:
                                                  - key
                                                  - operator
                                                  type: object
                                                type: array
                                              matchLabels:
                                                additionalProperties:
                                                  type: string
                                                description: >-
                                                  matchLabels is a map of {key,value} pairs. A single {key,value} in the
                                                  matchLabels map is equivalent to an element of matchExpressions, whose key field is
                                                  "key", the operator is "In", and the values array contains only "value". The
                                                  requirements are ANDed.
                                                type: object
                                            type: object
                                          matchLabelKeys:
                                            description: >-
                                              MatchLabelKeys is a set of pod label keys to select which pods will be taken
                                              into consideration. The keys are used to lookup values from the incoming pod
                                              labels, those key-value labels are merged with `labelSelector` as `key in (value)` to
                                              select the group of existing pods which pods will be taken into consideration for
                                              the incoming pod's pod (anti) affinity. Keys that don't exist in the incoming pod
                                              labels will be ignored. The default value is empty. The same key is forbidden to
                                              exist in both matchLabelKeys and labelSelector. Also, matchLabelKeys cannot be
                                              set when labelSelector isn't set.
                                            items:
                                              type: string
                                            type: array
                                          mismatchLabelKeys:
                                            description: >-
                                              MismatchLabelKeys is a set of pod label keys to select which pods will be taken
                                              into consideration. The keys are used to lookup values from the incoming pod
                                              labels, those key-value labels are merged with `labelSelector` as `key notin
                                              (value)` to select the group of existing pods which pods will be taken into
                                              consideration for the incoming pod's pod (anti) affinity. Keys that don't exist in the
                                              incoming pod labels will be ignored. The default value is empty. The same key is
                                              forbidden to exist in both mismatchLabelKeys and labelSelector. Also, mismatchLabelKeys
                                              cannot be set when labelSelector isn't set.
                                            items:
                                              type: string
                                            type: array
                                          namespaceSelector:
                                            description: >-
                                              A label query over the set of namespaces that the term applies to. The term is
                                              applied to the union of the namespaces selected by this field and the ones listed
                                              in the namespaces field. null selector and null or empty namespaces list means
                                              "this pod's namespace". An empty selector ({}) matches all namespaces.
                                            properties:
                                              matchExpressions:
                                                description: >-
                                                  matchExpressions is a list of label selector requirements. The requirements are
                                                  ANDed.
                                                items:
                                                  description: >-
                                                    A label selector requirement is a selector that contains values, a key, and an
                                                    operator that relates the key and values.
                                                  properties:
                                                    key:
                                                      description: key is the label key that the selector applies to.
                                                      type: string
                                                    operator:
                                                      description: >-
                                                        operator represents a key's relationship to a set of values. Valid operators
                                                        are In, NotIn, Exists and DoesNotExist.
                                                      type: string
                                                    values:
                                                      description: >-
                                                        values is an array of string values. If the operator is In or NotIn, the values
                                                        array must be non-empty. If the operator is Exists or DoesNotExist, the values
                                                        array must be empty. This array is replaced during a strategic merge patch.
                                                      items:
                                                        type: string
                                                      type: array
                                                  required:
                                                  - key
                                                  - operator
                                                  type: object
                                                type: array
                                              matchLabels:
                                                additionalProperties:
                                                  type: string
                                                description: >-
                                                  matchLabels is a map of {key,value} pairs. A single {key,value} in the
                                                  matchLabels map is equivalent to an element of matchExpressions, whose key field is
                                                  "key", the operator is "In", and the values array contains only "value". The
                                                  requirements are ANDed.
                                                type: object
                                            type: object
                                          namespaces:
                                            description: >-
                                              namespaces specifies a static list of namespace names that the term applies to.
                                              The term is applied to the union of the namespaces listed in this field and the
                                              ones selected by namespaceSelector. null or empty namespaces list and null
                                              namespaceSelector means "this pod's namespace".
                                            items:
                                              type: string
                                            type: array
                                          topologyKey:
                                            description: >-
                                              This pod should be co-located (affinity) or not co-located (anti-affinity) with
                                              the pods matching the labelSelector in the specified namespaces, where
                                              co-located is defined as running on a node whose value of the label with key topologyKey
                                              matches that of any node on which any of the selected pods is running. Empty
                                              topologyKey is not allowed.
                                            type: string
                                        required:
                                        - topologyKey
                                        type: object
                                      weight:
                                        description: >-
                                          weight associated with matching the corresponding podAffinityTerm, in the range
                                          1-100.
                                        format: int32
                                        type: integer
                                    required:
                                    - podAffinityTerm
                                    - weight
                                    type: object
                                  type: array
                                requiredDuringSchedulingIgnoredDuringExecution:
                                  description: >-
                                    If the anti-affinity requirements specified by this field are not met at
                                    scheduling time, the pod will not be scheduled onto the node. If the anti-affinity
                                    requirements specified by this field cease to be met at some point during pod
                                    execution (e.g. due to a pod label update), the system may or may not try to eventually
                                    evict the pod from its node. When there are multiple elements, the lists of nodes
                                    corresponding to each podAffinityTerm are intersected, i.e. all terms must be
                                    satisfied.
                                  items:
                                    description: >-
                                      Defines a set of pods (namely those matching the labelSelector relative to the
                                      given namespace(s)) that this pod should be co-located (affinity) or not
                                      co-located (anti-affinity) with, where co-located is defined as running on a node whose
                                      value of the label with key <topologyKey> matches that of any node on which a pod
                                      of the set of pods is running
                                    properties:
                                      labelSelector:
                                        description: >-
                                          A label query over a set of resources, in this case pods. If it's null, this
                                          PodAffinityTerm matches with no Pods.
                                        properties:
                                          matchExpressions:
                                            description: >-
                                              matchExpressions is a list of label selector requirements. The requirements are
                                              ANDed.
                                            items:
                                              description: >-
                                                A label selector requirement is a selector that contains values, a key, and an
                                                operator that relates the key and values.
                                              properties:
                                                key:
                                                  description: key is the label key that the selector applies to.
                                                  type: string
                                                operator:
                                                  description: >-
                                                    operator represents a key's relationship to a set of values. Valid operators
                                                    are In, NotIn, Exists and DoesNotExist.
                                                  type: string
                                                values:
                                                  description: >-
                                                    values is an array of string values. If the operator is In or NotIn, the values
                                                    array must be non-empty. If the operator is Exists or DoesNotExist, the values
                                                    array must be empty. This array is replaced during a strategic merge patch.
                                                  items:
                                                    type: string
                                                  type: array
                                              required:
                                              - key
                                              - operator
                                              type: object
                                            type: array
                                          matchLabels:
                                            additionalProperties:
                                              type: string
                                            description: >-
                                              matchLabels is a map of {key,value} pairs. A single {key,value} in the
                                              matchLabels map is equivalent to an element of matchExpressions, whose key field is
                                              "key", the operator is "In", and the values array contains only "value". The
                                              requirements are ANDed.
                                            type: object
                                        type: object
                                      matchLabelKeys:
                                        description: >-
                                          MatchLabelKeys is a set of pod label keys to select which pods will be taken
                                          into consideration. The keys are used to lookup values from the incoming pod
                                          labels, those key-value labels are merged with `labelSelector` as `key in (value)` to
                                          select the group of existing pods which pods will be taken into consideration for
                                          the incoming pod's pod (anti) affinity. Keys that don't exist in the incoming pod
                                          labels will be ignored. The default value is empty. The same key is forbidden to
                                          exist in both matchLabelKeys and labelSelector. Also, matchLabelKeys cannot be
                                          set when labelSelector isn't set.
                                        items:
                                          type: string
                                        type: array
                                      mismatchLabelKeys:
                                        description: >-
                                          MismatchLabelKeys is a set of pod label keys to select which pods will be taken
                                          into consideration. The keys are used to lookup values from the incoming pod
                                          labels, those key-value labels are merged with `labelSelector` as `key notin
                                          (value)` to select the group of existing pods which pods will be taken into
                                          consideration for the incoming pod's pod (anti) affinity. Keys that don't exist in the
                                          incoming pod labels will be ignored. The default value is empty. The same key is
                                          forbidden to exist in both mismatchLabelKeys and labelSelector. Also, mismatchLabelKeys
                                          cannot be set when labelSelector isn't set.
                                        items:
                                          type: string
                                        type: array
                                      namespaceSelector:
                                        description: >-
                                          A label query over the set of namespaces that the term applies to. The term is
                                          applied to the union of the namespaces selected by this field and the ones listed
                                          in the namespaces field. null selector and null or empty namespaces list means
                                          "this pod's namespace". An empty selector ({}) matches all namespaces.
                                        properties:
                                          matchExpressions:
                                            description: >-
                                              matchExpressions is a list of label selector requirements. The requirements are
                                              ANDed.
                                            items:
                                              description: >-
                                                A label selector requirement is a selector that contains values, a key, and an
                                                operator that relates the key and values.
                                              properties:
                                                key:
                                                  description: key is the label key that the selector applies to.
                                                  type: string
                                                operator:
                                                  description: >-
                                                    operator represents a key's relationship to a set of values. Valid operators
                                                    are In, NotIn, Exists and DoesNotExist.
                                                  type: string
                                                values:
                                                  description: >-
                                                    values is an array of string values. If the operator is In or NotIn, the values
                                                    array must be non-empty. If the operator is Exists or DoesNotExist, the values
                                                    array must be empty. This array is replaced during a strategic merge patch.
                                                  items:
                                                    type: string
                                                  type: array
                                              required:
                                              - key
                                              - operator
                                              type: object
                                            type: array
                                          matchLabels:
                                            additionalProperties:
                                              type: string
                                            description: >-
                                              matchLabels is a map of {key,value} pairs. A single {key,value} in the
                                              matchLabels map is equivalent to an element of matchExpressions, whose key field is
                                              "key", the operator is "In", and the values array contains only "value". The
                                              requirements are ANDed.
                                            type: object
                                        type: object
                                      namespaces:
                                        description: >-
                                          namespaces specifies a static list of namespace names that the term applies to.
                                          The term is applied to the union of the namespaces listed in this field and the
                                          ones selected by namespaceSelector. null or empty namespaces list and null
                                          namespaceSelector means "this pod's namespace".
                                        items:
                                          type: string
                                        type: array
                                      topologyKey:
                                        description: >-
                                          This pod should be co-located (affinity) or not co-located (anti-affinity) with
                                          the pods matching the labelSelector in the specified namespaces, where
                                          co-located is defined as running on a node whose value of the label with key topologyKey
                                          matches that of any node on which any of the selected pods is running. Empty
                                          topologyKey is not allowed.
                                        type: string
                                    required:
                                    - topologyKey
                                    type: object
                                  type: array
                              type: object
                          type: object
                        holdSeconds:
                          description: "How long the room is held once the other members are Ready. Default: 600."
                          format: int64
                          maximum: 315360000.0
                          minimum: 0.0
                          nullable: true
                          type: integer
                        labels:
                          additionalProperties:
                            type: string
                          description: The labels that the pod will have, for the rules that select pods.
                          type: object
                        nodeSelector:
                          additionalProperties:
                            type: string
                          description: As in the pod's spec.
                          type: object
                        ports:
                          description: The ports of its containers. Only those with a hostPort matter.
                          items:
                            description: ContainerPort represents a network port in a single container.
                            properties:
                              containerPort:
                                description: >-
                                  Number of port to expose on the pod's IP address. This must be a valid port
                                  number, 0 < x < 65536.
                                format: int32
                                type: integer
                              hostIP:
                                description: What host IP to bind the external port to.
                                type: string
                              hostPort:
                                description: >-
                                  Number of port to expose on the host. If specified, this must be a valid port
                                  number, 0 < x < 65536. If HostNetwork is specified, this must match ContainerPort.
                                  Most containers do not need this.
                                format: int32
                                type: integer
                              name:
                                description: >-
                                  If specified, this must be an IANA_SVC_NAME and unique within the pod. Each
                                  named port in a pod must have a unique name. Name for the port that can be referred
                                  to by services.
                                type: string
                              protocol:
                                description: Protocol for port. Must be UDP, TCP, or SCTP. Defaults to "TCP".
                                type: string
                            required:
                            - containerPort
                            type: object
                          type: array
                        resourceClaims:
                          description: As in the pod's spec.
                          items:
                            description: |-
                              PodResourceClaim references exactly one ResourceClaim, either directly or by naming a ResourceClaimTemplate which is then turned into a ResourceClaim for the pod.

                              It adds a name to it that uniquely identifies the ResourceClaim inside the Pod. Containers that need access to the ResourceClaim reference it with this name.

                              When the DRAWorkloadResourceClaims feature gate is enabled and this Pod belongs to a PodGroup, a PodResourceClaim is matched to a PodGroupResourceClaim if all of their fields are equal (Name, ResourceClaimName, and ResourceClaimTemplateName). A matched claim references a single ResourceClaim shared across all Pods in the PodGroup, reserved for the PodGroup in ResourceClaimStatus.ReservedFor rather than for individual Pods.
                            properties:
                              name:
                                description: >-
                                  Name uniquely identifies this resource claim inside the pod. This must be a
                                  DNS_LABEL.
                                type: string
                              resourceClaimName:
                                description: |-
                                  ResourceClaimName is the name of a ResourceClaim object in the same namespace as this pod.

                                  Exactly one of ResourceClaimName and ResourceClaimTemplateName must be set.
                                type: string
                              resourceClaimTemplateName:
                                description: |-
                                  ResourceClaimTemplateName is the name of a ResourceClaimTemplate object in the same namespace as this pod.

                                  The template will be used to create a new ResourceClaim, which will be bound to this pod. When this pod is deleted, the ResourceClaim will also be deleted. The pod name and resource name, along with a generated component, will be used to form a unique name for the ResourceClaim, which will be recorded in pod.status.resourceClaimStatuses.

                                  When the DRAWorkloadResourceClaims feature gate is enabled and the pod belongs to a PodGroup that defines a PodGroupResourceClaim with the same Name and ResourceClaimTemplateName, this PodResourceClaim resolves to the ResourceClaim generated for the PodGroup. All pods in the group that define an equivalent PodResourceClaim matching the PodGroupResourceClaim's Name and ResourceClaimTemplateName share the same generated ResourceClaim. ResourceClaims generated for a PodGroup are owned by the PodGroup and their lifecycles are tied to the PodGroup instead of any individual pod.

                                  This field is immutable and no changes will be made to the corresponding ResourceClaim by the control plane after creating the ResourceClaim.

                                  Exactly one of ResourceClaimName and ResourceClaimTemplateName must be set.
                                type: string
                            required:
                            - name
                            type: object
                          type: array
                        resources:
                          additionalProperties:
                            maxItems: 0
                            maxLength: 64
                            maxProperties: 0
                            minItems: 1
                            minProperties: 1
                            minimum: 0.0
                            not:
                              enum:
                              - true
                              - false
                            pattern: ^\+?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]{1,9})?$
                            x-kubernetes-preserve-unknown-fields: true
                          description: What one pod will request.
                          maxProperties: 256
                          type: object
                        tolerations:
                          description: As in the pod's spec.
                          items:
                            description: >-
                              The pod this Toleration is attached to tolerates any taint that matches the
                              triple <key,value,effect> using the matching operator <operator>.
                            properties:
                              effect:
                                description: >-
                                  Effect indicates the taint effect to match. Empty means match all taint
                                  effects. When specified, allowed values are NoSchedule, PreferNoSchedule and NoExecute.
                                type: string
                              key:
                                description: >-
                                  Key is the taint key that the toleration applies to. Empty means match all
                                  taint keys. If the key is empty, operator must be Exists; this combination means to
                                  match all values and all keys.
                                type: string
                              operator:
                                description: >-
                                  Operator represents a key's relationship to the value. Valid operators are
                                  Exists, Equal, Lt, and Gt. Defaults to Equal. Exists is equivalent to wildcard for
                                  value, so that a pod can tolerate all taints of a particular category. Lt and Gt
                                  perform numeric comparisons (requires feature gate
                                  TaintTolerationComparisonOperators).
                                type: string
                              tolerationSeconds:
                                description: >-
                                  TolerationSeconds represents the period of time the toleration (which must be
                                  of effect NoExecute, otherwise this field is ignored) tolerates the taint. By
                                  default, it is not set, which means tolerate the taint forever (do not evict). Zero
                                  and negative values will be treated as 0 (evict immediately) by the system.
                                format: int64
                                type: integer
                              value:
                                description: >-
                                  Value is the taint value the toleration matches to. If the operator is Exists,
                                  the value should be empty, otherwise just a regular string.
                                type: string
                            type: object
                          type: array
                        topologySpreadConstraints:
                          description: As in the pod's spec.
                          items:
                            description: >-
                              TopologySpreadConstraint specifies how to spread matching pods among the given
                              topology.
                            properties:
                              labelSelector:
                                description: >-
                                  LabelSelector is used to find matching pods. Pods that match this label
                                  selector are counted to determine the number of pods in their corresponding topology
                                  domain.
                                properties:
                                  matchExpressions:
                                    description: >-
                                      matchExpressions is a list of label selector requirements. The requirements are
                                      ANDed.
                                    items:
                                      description: >-
                                        A label selector requirement is a selector that contains values, a key, and an
                                        operator that relates the key and values.
                                      properties:
                                        key:
                                          description: key is the label key that the selector applies to.
                                          type: string
                                        operator:
                                          description: >-
                                            operator represents a key's relationship to a set of values. Valid operators
                                            are In, NotIn, Exists and DoesNotExist.
                                          type: string
                                        values:
                                          description: >-
                                            values is an array of string values. If the operator is In or NotIn, the values
                                            array must be non-empty. If the operator is Exists or DoesNotExist, the values
                                            array must be empty. This array is replaced during a strategic merge patch.
                                          items:
                                            type: string
                                          type: array
                                      required:
                                      - key
                                      - operator
                                      type: object
                                    type: array
                                  matchLabels:
                                    additionalProperties:
                                      type: string
                                    description: >-
                                      matchLabels is a map of {key,value} pairs. A single {key,value} in the
                                      matchLabels map is equivalent to an element of matchExpressions, whose key field is
                                      "key", the operator is "In", and the values array contains only "value". The
                                      requirements are ANDed.
                                    type: object
                                type: object
                              matchLabelKeys:
                                description: |-
                                  MatchLabelKeys is a set of pod label keys to select the pods over which spreading will be calculated. The keys are used to lookup values from the incoming pod labels, those key-value labels are ANDed with labelSelector to select the group of existing pods over which spreading will be calculated for the incoming pod. The same key is forbidden to exist in both MatchLabelKeys and LabelSelector. MatchLabelKeys cannot be set when LabelSelector isn't set. Keys that don't exist in the incoming pod labels will be ignored. A null or empty list means only match against labelSelector.

                                  This is a beta field and requires the MatchLabelKeysInPodTopologySpread feature gate to be enabled (enabled by default).
                                items:
                                  type: string
                                type: array
                              maxSkew:
                                description: "MaxSkew describes the degree to which pods may be unevenly distributed. When `whenUnsatisfiable=DoNotSchedule`, it is the maximum permitted difference between the number of matching pods in the target topology and the global minimum. The global minimum is the minimum number of matching pods in an eligible domain or zero if the number of eligible domains is less than MinDomains. For example, in a 3-zone cluster, MaxSkew is set to 1, and pods with the same labelSelector spread as 2/2/1: In this case, the global minimum is 1. | zone1 | zone2 | zone3 | |  P P  |  P P  |   P   | - if MaxSkew is 1, incoming pod can only be scheduled to zone3 to become 2/2/2; scheduling it onto zone1(zone2) would make the ActualSkew(3-1) on zone1(zone2) violate MaxSkew(1). - if MaxSkew is 2, incoming pod can be scheduled onto any zone. When `whenUnsatisfiable=ScheduleAnyway`, it is used to give higher precedence to topologies that satisfy it. It's a required field. Default value is 1 and 0 is not allowed."
                                format: int32
                                type: integer
                              minDomains:
                                description: |-
                                  MinDomains indicates a minimum number of eligible domains. When the number of eligible domains with matching topology keys is less than minDomains, Pod Topology Spread treats "global minimum" as 0, and then the calculation of Skew is performed. And when the number of eligible domains with matching topology keys equals or greater than minDomains, this value has no effect on scheduling. As a result, when the number of eligible domains is less than minDomains, scheduler won't schedule more than maxSkew Pods to those domains. If value is nil, the constraint behaves as if MinDomains is equal to 1. Valid values are integers greater than 0. When value is not nil, WhenUnsatisfiable must be DoNotSchedule.

                                  For example, in a 3-zone cluster, MaxSkew is set to 2, MinDomains is set to 5 and pods with the same labelSelector spread as 2/2/2: | zone1 | zone2 | zone3 | |  P P  |  P P  |  P P  | The number of domains is less than 5(MinDomains), so "global minimum" is treated as 0. In this situation, new pod with the same labelSelector cannot be scheduled, because computed skew will be 3(3 - 0) if new Pod is scheduled to any of the three zones, it will violate MaxSkew.
                                format: int32
                                type: integer
                              nodeAffinityPolicy:
                                description: |-
                                  NodeAffinityPolicy indicates how we will treat Pod's nodeAffinity/nodeSelector when calculating pod topology spread skew. Options are: - Honor: only nodes matching nodeAffinity/nodeSelector are included in the calculations. - Ignore: nodeAffinity/nodeSelector are ignored. All nodes are included in the calculations.

                                  If this value is nil, the behavior is equivalent to the Honor policy.
                                type: string
                              nodeTaintsPolicy:
                                description: |-
                                  NodeTaintsPolicy indicates how we will treat node taints when calculating pod topology spread skew. Options are: - Honor: nodes without taints, along with tainted nodes for which the incoming pod has a toleration, are included. - Ignore: node taints are ignored. All nodes are included.

                                  If this value is nil, the behavior is equivalent to the Ignore policy.
                                type: string
                              topologyKey:
                                description: >-
                                  TopologyKey is the key of node labels. Nodes that have a label with this key
                                  and identical values are considered to be in the same topology. We consider each
                                  <key, value> as a "bucket", and try to put balanced number of pods into each
                                  bucket. We define a domain as a particular instance of a topology. Also, we define an
                                  eligible domain as a domain whose nodes meet the requirements of
                                  nodeAffinityPolicy and nodeTaintsPolicy. e.g. If TopologyKey is "kubernetes.io/hostname", each
                                  Node is a domain of that topology. And, if TopologyKey is
                                  "topology.kubernetes.io/zone", each zone is a domain of that topology. It's a required field.
                                type: string
                              whenUnsatisfiable:
                                description: |-
                                  WhenUnsatisfiable indicates how to deal with a pod if it doesn't satisfy the spread constraint. - DoNotSchedule (default) tells the scheduler not to schedule it. - ScheduleAnyway tells the scheduler to schedule the pod in any location,
                                    but giving higher precedence to topologies that would help reduce the
                                    skew.
                                  A constraint is considered "Unsatisfiable" for an incoming pod if and only if every possible node assignment for that pod would violate "MaxSkew" on some topology. For example, in a 3-zone cluster, MaxSkew is set to 1, and pods with the same labelSelector spread as 3/1/1: | zone1 | zone2 | zone3 | | P P P |   P   |   P   | If WhenUnsatisfiable is set to DoNotSchedule, incoming pod can only be scheduled to zone2(zone3) to become 3/2/1(3/1/2) as ActualSkew(2-1) on zone2(zone3) satisfies MaxSkew(1). In other words, the cluster can still be imbalanced, but scheduler won't make it *more* imbalanced. It's a required field.
                                type: string
                            required:
                            - maxSkew
                            - topologyKey
                            - whenUnsatisfiable
                            type: object
                          type: array
                        volumeClaimTemplates:
                          description: The claims that will be made for each pod, as for an ephemeral volume.
                          items:
                            description: >-
                              PersistentVolumeClaimSpec describes the common attributes of storage devices
                              and allows a Source for provider-specific attributes
                            properties:
                              accessModes:
                                description: "accessModes contains the desired access modes the volume should have. More info: https://kubernetes.io/docs/concepts/storage/persistent-volumes#access-modes-1"
                                items:
                                  type: string
                                type: array
                              dataSource:
                                description: "dataSource field can be used to specify either: * An existing VolumeSnapshot object (snapshot.storage.k8s.io/VolumeSnapshot) * An existing PVC (PersistentVolumeClaim) If the provisioner or an external controller can support the specified data source, it will create a new volume based on the contents of the specified data source. dataSource contents will be copied to dataSourceRef, and dataSourceRef contents will be copied to dataSource when dataSourceRef.namespace is not specified. If the namespace is specified, then dataSourceRef will not be copied to dataSource."
                                properties:
                                  apiGroup:
                                    description: >-
                                      APIGroup is the group for the resource being referenced. If APIGroup is not
                                      specified, the specified Kind must be in the core API group. For any other
                                      third-party types, APIGroup is required.
                                    type: string
                                  kind:
                                    description: Kind is the type of resource being referenced
                                    type: string
                                  name:
                                    description: Name is the name of resource being referenced
                                    type: string
                                required:
                                - kind
                                - name
                                type: object
                              dataSourceRef:
                                description: |-
                                  dataSourceRef specifies the object from which to populate the volume with data, if a non-empty volume is desired. This may be any object from a non-empty API group (non core object) or a PersistentVolumeClaim object. When this field is specified, volume binding will only succeed if the type of the specified object matches some installed volume populator or dynamic provisioner. This field will replace the functionality of the dataSource field and as such if both fields are non-empty, they must have the same value. For backwards compatibility, when namespace isn't specified in dataSourceRef, both fields (dataSource and dataSourceRef) will be set to the same value automatically if one of them is empty and the other is non-empty. When namespace is specified in dataSourceRef, dataSource isn't set to the same value and must be empty. There are three important differences between dataSource and dataSourceRef: * While dataSource only allows two specific types of objects, dataSourceRef
                                    allows any non-core object, as well as PersistentVolumeClaim objects.
                                  * While dataSource ignores disallowed values (dropping them), dataSourceRef
                                    preserves all values, and generates an error if a disallowed value is
                                    specified.
                                  * While dataSource only allows local objects, dataSourceRef allows objects
                                    in any namespaces.
                                  (Alpha) Using the namespace field of dataSourceRef requires the CrossNamespaceVolumeDataSource feature gate to be enabled.
                                properties:
                                  apiGroup:
                                    description: >-
                                      APIGroup is the group for the resource being referenced. If APIGroup is not
                                      specified, the specified Kind must be in the core API group. For any other
                                      third-party types, APIGroup is required.
                                    type: string
                                  kind:
                                    description: Kind is the type of resource being referenced
                                    type: string
                                  name:
                                    description: Name is the name of resource being referenced
                                    type: string
                                  namespace:
                                    description: >-
                                      Namespace is the namespace of resource being referenced Note that when a
                                      namespace is specified, a gateway.networking.k8s.io/ReferenceGrant object is required
                                      in the referent namespace to allow that namespace's owner to accept the reference.
                                      See the ReferenceGrant documentation for details. (Alpha) This field requires
                                      the CrossNamespaceVolumeDataSource feature gate to be enabled.
                                    type: string
                                required:
                                - kind
                                - name
                                type: object
                              resources:
                                description: "resources represents the minimum resources the volume should have. Users are allowed to specify resource requirements that are lower than previous value but must still be higher than capacity recorded in the status field of the claim. More info: https://kubernetes.io/docs/concepts/storage/persistent-volumes#resources"
                                properties:
                                  limits:
                                    additionalProperties:
                                      description: |-
                                        Quantity is a fixed-point representation of a number. It provides convenient marshaling/unmarshaling in JSON and YAML, in addition to String() and AsInt64() accessors.

                                        The serialization format is:

                                        ``` <quantity>        ::= <signedNumber><suffix>

                                        	(Note that <suffix> may be empty, from the "" case in <decimalSI>.)

                                        <digit>           ::= 0 | 1 | ... | 9 <digits>          ::= <digit> | <digit><digits> <number>          ::= <digits> | <digits>.<digits> | <digits>. | .<digits> <sign>            ::= "+" | "-" <signedNumber>    ::= <number> | <sign><number> <suffix>          ::= <binarySI> | <decimalExponent> | <decimalSI> <binarySI>        ::= Ki | Mi | Gi | Ti | Pi | Ei

                                        	(International System of units; See: http://physics.nist.gov/cuu/Units/binary.html)

                                        <decimalSI>       ::= m | "" | k | M | G | T | P | E

                                        	(Note that 1024 = 1Ki but 1000 = 1k; I didn't choose the capitalization.)

                                        <decimalExponent> ::= "e" <signedNumber> | "E" <signedNumber> ```

                                        No matter which of the three exponent forms is used, no quantity may represent a number greater than 2^63-1 in magnitude, nor may it have more than 3 decimal places. Numbers larger or more precise will be capped or rounded up. (E.g.: 0.1m will rounded up to 1m.) This may be extended in the future if we require larger or smaller quantities.

                                        When a Quantity is parsed from a string, it will remember the type of suffix it had, and will use the same type again when it is serialized.

                                        Before serializing, Quantity will be put in "canonical form". This means that Exponent/suffix will be adjusted up or down (with a corresponding increase or decrease in Mantissa) such that:

                                        - No precision is lost - No fractional digits will be emitted - The exponent (or suffix) is as large as possible.

                                        The sign will be omitted unless the number is negative.

                                        Examples:

                                        - 1.5 will be serialized as "1500m" - 1.5Gi will be serialized as "1536Mi"

                                        Note that the quantity will NEVER be internally represented by a floating point number. That is the whole point of this exercise.

                                        Non-canonical values will still parse as long as they are well formed, but will be re-emitted in their canonical form. (So always use canonical form, or don't diff.)

                                        This format is intended to make it difficult to use these numbers without writing some sort of special handling code in the hopes that that will cause implementors to also use a fixed point implementation.
                                      x-kubernetes-int-or-string: true
                                    description: "Limits describes the maximum amount of compute resources allowed. More info: https://kubernetes.io/docs/concepts/configuration/manage-resources-containers/"
                                    type: object
                                  requests:
                                    additionalProperties:
                                      description: |-
                                        Quantity is a fixed-point representation of a number. It provides convenient marshaling/unmarshaling in JSON and YAML, in addition to String() and AsInt64() accessors.

                                        The serialization format is:

                                        ``` <quantity>        ::= <signedNumber><suffix>

                                        	(Note that <suffix> may be empty, from the "" case in <decimalSI>.)

                                        <digit>           ::= 0 | 1 | ... | 9 <digits>          ::= <digit> | <digit><digits> <number>          ::= <digits> | <digits>.<digits> | <digits>. | .<digits> <sign>            ::= "+" | "-" <signedNumber>    ::= <number> | <sign><number> <suffix>          ::= <binarySI> | <decimalExponent> | <decimalSI> <binarySI>        ::= Ki | Mi | Gi | Ti | Pi | Ei

                                        	(International System of units; See: http://physics.nist.gov/cuu/Units/binary.html)

                                        <decimalSI>       ::= m | "" | k | M | G | T | P | E

                                        	(Note that 1024 = 1Ki but 1000 = 1k; I didn't choose the capitalization.)

                                        <decimalExponent> ::= "e" <signedNumber> | "E" <signedNumber> ```

                                        No matter which of the three exponent forms is used, no quantity may represent a number greater than 2^63-1 in magnitude, nor may it have more than 3 decimal places. Numbers larger or more precise will be capped or rounded up. (E.g.: 0.1m will rounded up to 1m.) This may be extended in the future if we require larger or smaller quantities.

                                        When a Quantity is parsed from a string, it will remember the type of suffix it had, and will use the same type again when it is serialized.

                                        Before serializing, Quantity will be put in "canonical form". This means that Exponent/suffix will be adjusted up or down (with a corresponding increase or decrease in Mantissa) such that:

                                        - No precision is lost - No fractional digits will be emitted - The exponent (or suffix) is as large as possible.

                                        The sign will be omitted unless the number is negative.

                                        Examples:

                                        - 1.5 will be serialized as "1500m" - 1.5Gi will be serialized as "1536Mi"

                                        Note that the quantity will NEVER be internally represented by a floating point number. That is the whole point of this exercise.

                                        Non-canonical values will still parse as long as they are well formed, but will be re-emitted in their canonical form. (So always use canonical form, or don't diff.)

                                        This format is intended to make it difficult to use these numbers without writing some sort of special handling code in the hopes that that will cause implementors to also use a fixed point implementation.
                                      x-kubernetes-int-or-string: true
                                    description: "Requests describes the minimum amount of compute resources required. If Requests is omitted for a container, it defaults to Limits if that is explicitly specified, otherwise to an implementation-defined value. Requests cannot exceed Limits. More info: https://kubernetes.io/docs/concepts/configuration/manage-resources-containers/"
                                    type: object
                                type: object
                              selector:
                                description: selector is a label query over volumes to consider for binding.
                                properties:
                                  matchExpressions:
                                    description: >-
                                      matchExpressions is a list of label selector requirements. The requirements are
                                      ANDed.
                                    items:
                                      description: >-
                                        A label selector requirement is a selector that contains values, a key, and an
                                        operator that relates the key and values.
                                      properties:
                                        key:
                                          description: key is the label key that the selector applies to.
                                          type: string
                                        operator:
                                          description: >-
                                            operator represents a key's relationship to a set of values. Valid operators
                                            are In, NotIn, Exists and DoesNotExist.
                                          type: string
                                        values:
                                          description: >-
                                            values is an array of string values. If the operator is In or NotIn, the values
                                            array must be non-empty. If the operator is Exists or DoesNotExist, the values
                                            array must be empty. This array is replaced during a strategic merge patch.
                                          items:
                                            type: string
                                          type: array
                                      required:
                                      - key
                                      - operator
                                      type: object
                                    type: array
                                  matchLabels:
                                    additionalProperties:
                                      type: string
                                    description: >-
                                      matchLabels is a map of {key,value} pairs. A single {key,value} in the
                                      matchLabels map is equivalent to an element of matchExpressions, whose key field is
                                      "key", the operator is "In", and the values array contains only "value". The
                                      requirements are ANDed.
                                    type: object
                                type: object
                              storageClassName:
                                description: "storageClassName is the name of the StorageClass required by the claim. More info: https://kubernetes.io/docs/concepts/storage/persistent-volumes#class-1"
                                type: string
                              volumeAttributesClassName:
                                description: "volumeAttributesClassName may be used to set the VolumeAttributesClass used by this claim. If specified, the CSI driver will create or update the volume with the attributes defined in the corresponding VolumeAttributesClass. This has a different purpose than storageClassName, it can be changed after the claim is created. An empty string or nil value indicates that no VolumeAttributesClass will be applied to the claim. If the claim enters an Infeasible error state, this field can be reset to its previous value (including nil) to cancel the modification. If the resource referred to by volumeAttributesClass does not exist, this PersistentVolumeClaim will be set to a Pending state, as reflected by the modifyVolumeStatus field, until such as a resource exists. More info: https://kubernetes.io/docs/concepts/storage/volume-attributes-classes/"
                                type: string
                              volumeMode:
                                description: >-
                                  volumeMode defines what type of volume is required by the claim. Value of
                                  Filesystem is implied when not included in claim spec.
                                type: string
                              volumeName:
                                description: volumeName is the binding reference to the PersistentVolume backing this claim.
                                type: string
                            type: object
                          type: array
                        volumeClaims:
                          description: The names of the PersistentVolumeClaims that it will mount.
                          items:
                            type: string
                          type: array
                      type: object
                    maxPodsPerNode:
                      description: "The most members of this role on one node. Default: no limit."
                      format: int32
                      maximum: 100000.0
                      minimum: 1.0
                      nullable: true
                      type: integer
                    minMember:
                      description: How many members of this role the group needs.
                      format: int32
                      maximum: 100000.0
                      minimum: 0.0
                      type: integer
                    name:
                      description: >-
                        Matches the pod label muster.dev/role, or a job operator's own role label, in
                        any letter case.
                      maxLength: 63
                      minLength: 1
                      type: string
                    segment:
                      description: Cuts this role's members into segments.
                      nullable: true
                      properties:
                        exclusive:
                          description: "If true, no other exclusive segment of the group shares its required domain. Default: false."
                          type: boolean
                        leaderFirst:
                          description: >-
                            Set this if a segment's other pods are created only once its first is bound.
                            Room is then held for them.
                          type: boolean
                        size:
                          description: How many pods one segment has. It must divide minMember.
                          format: int32
                          maximum: 100000.0
                          minimum: 1.0
                          type: integer
                        topology:
                          description: >-
                            Keeps each segment's members close together, by node labels such as
                            nvidia.com/gpu.clique.
                          nullable: true
                          properties:
                            preferred:
                              description: The members go in as few domains of each of these labels as there is room for.
                              items:
                                maxLength: 317
                                minLength: 1
                                type: string
                              maxItems: 8
                              type: array
                            required:
                              description: All members, later ones too, go in one domain of each of these labels.
                              items:
                                maxLength: 317
                                minLength: 1
                                type: string
                              maxItems: 8
                              type: array
                          type: object
                      required:
                      - size
                      type: object
                    topology:
                      description: Keeps this role's members close together, inside the group's domain.
                      nullable: true
                      properties:
                        preferred:
                          description: The members go in as few domains of each of these labels as there is room for.
                          items:
                            maxLength: 317
                            minLength: 1
                            type: string
                          maxItems: 8
                          type: array
                        required:
                          description: All members, later ones too, go in one domain of each of these labels.
                          items:
                            maxLength: 317
                            minLength: 1
                            type: string
                          maxItems: 8
                          type: array
                      type: object
                  required:
                  - minMember
                  - name
                  type: object
                maxItems: 64
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
              segment:
                description: >-
                  Cuts all the members into segments. Then no role may have a topology or
                  segments of its own.
                nullable: true
                properties:
                  exclusive:
                    description: "If true, no other exclusive segment of the group shares its required domain. Default: false."
                    type: boolean
                  leaderFirst:
                    description: >-
                      Set this if a segment's other pods are created only once its first is bound.
                      Room is then held for them.
                    type: boolean
                  size:
                    description: How many pods one segment has. It must divide minMember.
                    format: int32
                    maximum: 100000.0
                    minimum: 1.0
                    type: integer
                  topology:
                    description: >-
                      Keeps each segment's members close together, by node labels such as
                      nvidia.com/gpu.clique.
                    nullable: true
                    properties:
                      preferred:
                        description: The members go in as few domains of each of these labels as there is room for.
                        items:
                          maxLength: 317
                          minLength: 1
                          type: string
                        maxItems: 8
                        type: array
                      required:
                        description: All members, later ones too, go in one domain of each of these labels.
                        items:
                          maxLength: 317
                          minLength: 1
                          type: string
                        maxItems: 8
                        type: array
                    type: object
                required:
                - size
                type: object
              topology:
                description: Keeps the members close together, by node labels such as a rack's or a zone's.
                nullable: true
                properties:
                  preferred:
                    description: The members go in as few domains of each of these labels as there is room for.
                    items:
                      maxLength: 317
                      minLength: 1
                      type: string
                    maxItems: 8
                    type: array
                  required:
                    description: All members, later ones too, go in one domain of each of these labels.
                    items:
                      maxLength: 317
                      minLength: 1
                      type: string
                    maxItems: 8
                    type: array
                type: object
            required:
            - minMember
            type: object
            x-kubernetes-validations:
            - fieldPath: .roles
              message: the roles' minMember values add up to more than spec.minMember
              rule: "!has(self.roles) || self.roles.map(r, r.minMember).sum() <= self.minMember"
          status:
            description: Where the group stands. Only Muster writes it.
            nullable: true
            properties:
              advice:
                description: What would let it start, in words for people.
                items:
                  type: string
                type: array
              bound:
                default: 0
                description: Members that have a node and have not ended.
                format: int32
                type: integer
              charged:
                additionalProperties:
                  maxItems: 0
                  maxLength: 64
                  maxProperties: 0
                  minItems: 1
                  minProperties: 1
                  minimum: 0.0
                  not:
                    enum:
                    - true
                    - false
                  pattern: ^\+?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]{1,9})?$
                  x-kubernetes-preserve-unknown-fields: true
                description: What the group's pods and holds take from its queue.
                type: object
              conditions:
                description: Admitted, Scheduled and Ready.
                items:
                  description: >-
                    Condition contains details for one aspect of the current state of this API
                    Resource.
                  properties:
                    lastTransitionTime:
                      description: >-
                        lastTransitionTime is the last time the condition transitioned from one status
                        to another. This should be when the underlying condition changed.  If that is not
                        known, then using the time when the API field changed is acceptable.
                      format: date-time
                      type: string
                    message:
                      description: >-
                        message is a human readable message indicating details about the transition.
                        This may be an empty string.
                      type: string
                    observedGeneration:
                      description: >-
                        observedGeneration represents the .metadata.generation that the condition was
                        set based upon. For instance, if .metadata.generation is currently 12, but the
                        .status.conditions[x].observedGeneration is 9, the condition is out of date with
                        respect to the current state of the instance.
                      format: int64
                      type: integer
                    reason:
                      description: >-
                        reason contains a programmatic identifier indicating the reason for the
                        condition's last transition. Producers of specific condition types may define expected
                        values and meanings for this field, and whether the values are considered a
                        guaranteed API. The value should be a CamelCase string. This field may not be empty.
                      type: string
                    status:
                      description: status of the condition, one of True, False, Unknown.
                      type: string
                    type:
                      description: type of condition in CamelCase or in foo.example.com/CamelCase.
                      type: string
                  required:
                  - lastTransitionTime
                  - message
                  - reason
                  - status
                  - type
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              estimatedStart:
                description: >-
                  When the room reserved for it will be free, if all that it waits for has a time
                  limit.
                format: date-time
                nullable: true
                type: string
              failed:
                default: 0
                description: Members that failed in this run and still exist.
                format: int32
                type: integer
              forecast:
                description: When it is expected to start, by how long past runs took.
                nullable: true
                properties:
                  latest:
                    description: It starts by this time in nine cases of ten.
                    format: date-time
                    nullable: true
                    type: string
                  message:
                    description: Why no time is given.
                    nullable: true
                    type: string
                  start:
                    description: It is as likely to start before this time as after.
                    format: date-time
                    nullable: true
                    type: string
                type: object
              heldQuota:
                additionalProperties:
                  maxItems: 0
                  maxLength: 64
                  maxProperties: 0
                  minItems: 1
                  minProperties: 1
                  minimum: 0.0
                  not:
                    enum:
                    - true
                    - false
                  pattern: ^\+?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]{1,9})?$
                  x-kubernetes-preserve-unknown-fields: true
                description: The part of minResources that is held as quota until pods cover it.
                type: object
              holds:
                description: Room kept for members that are expected. At most 256 entries are listed.
                items:
                  description: Room and quota kept for members that are expected.
                  properties:
                    count:
                      default: 0
                      description: For how many members.
                      format: int32
                      type: integer
                    node:
                      description: The node. Absent while only quota is held.
                      nullable: true
                      type: string
                    resources:
                      additionalProperties:
                        maxItems: 0
                        maxLength: 64
                        maxProperties: 0
                        minItems: 1
                        minProperties: 1
                        minimum: 0.0
                        not:
                          enum:
                          - true
                          - false
                        pattern: ^\+?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]{1,9})?$
                        x-kubernetes-preserve-unknown-fields: true
                      default: {}
                      description: What is held for each.
                      type: object
                    role:
                      description: The role of the members. Absent for members without one.
                      nullable: true
                      type: string
                    segment:
                      description: >-
                        Their segment, if they are in one. It begins with a question mark while none of
                        its pods exists.
                      nullable: true
                      type: string
                    until:
                      description: When the hold ends. Absent for late members.
                      format: date-time
                      nullable: true
                      type: string
                  type: object
                type: array
              lastEviction:
                description: When Muster last took pods from it, and why.
                nullable: true
                properties:
                  message:
                    default: ""
                    description: >-
                      It names the queue that got the room, and the group too if that is in the same
                      namespace.
                    type: string
                  reason:
                    default: ""
                    description: >-
                      As on the pods' condition DisruptionTarget, such as Reclaimed or
                      MaxRuntimeExceeded.
                    type: string
                  time:
                    description: When it began.
                    format: date-time
                    nullable: true
                    type: string
                type: object
              leeway:
                description: What would let it start sooner.
                nullable: true
                properties:
                  endBy:
                    description: It may use the reserved room if its maxRuntimeSeconds ends it by then.
                    format: date-time
                    nullable: true
                    type: string
                  members:
                    description: So many of its members would fit on the nodes, if not all do.
                    format: int32
                    nullable: true
                    type: integer
                type: object
              message:
                description: The reason in words, with numbers; and why a member has failed or is stuck.
                nullable: true
                type: string
              phase:
                description: Pending, Scheduled (the minimum is bound), Running, Succeeded or Failed.
                nullable: true
                type: string
              position:
                description: >-
                  Its place among the groups of its queue that wait for room or quota, from 1.
                  Beyond 10 it is approximate.
                format: int32
                nullable: true
                type: integer
              queue:
                description: The queue that the group waits in or is charged to.
                nullable: true
                type: string
              ready:
                default: 0
                description: Bound members that are Ready.
                format: int32
                type: integer
              reason:
                description: Why the group, or some of its members, wait. Absent when nothing does.
                nullable: true
                type: string
              reservation:
                description: What is kept for it as it comes free.
                nullable: true
                properties:
                  nodes:
                    description: The nodes chosen for now. None while it waits for quota. At most 256 are listed.
                    items:
                      type: string
                    type: array
                  resources:
                    additionalProperties:
                      maxItems: 0
                      maxLength: 64
                      maxProperties: 0
                      minItems: 1
                      minProperties: 1
                      minimum: 0.0
                      not:
                        enum:
                        - true
                        - false
                      pattern: ^\+?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]{1,9})?$
                      x-kubernetes-preserve-unknown-fields: true
                    default: {}
                    description: What the group needs in all.
                    type: object
                type: object
              run:
                description: "The current run: one start of the group, from the time its members were all present."
                nullable: true
                properties:
                  admittedAt:
                    description: When the minimum was admitted. Set once all of it is bound.
                    format: date-time
                    nullable: true
                    type: string
                  earlierRuntimeSeconds:
                    description: >-
                      How long it had run before admittedAt, in starts from which it restarted in its
                      own room.
                    format: int64
                    nullable: true
                    type: integer
                  failure:
                    description: Set when a time limit has ended the run.
                    nullable: true
                    properties:
                      reason:
                        default: ""
                        description: MaxWaitExceeded or MaxRuntimeExceeded.
                        type: string
                      specHash:
                        default: ""
                        description: >-
                          A hash of the spec at the time. The failure stands until the spec, or the pods'
                          owner, changes.
                        type: string
                    type: object
                  id:
                    default: ""
                    description: Identifies the run. Bound members carry it in the annotation muster.dev/run.
                    type: string
                  jobs:
                    description: "UIDs of the members' jobs: their root owners, of the kinds that Muster reads. At most 256 are listed."
                    items:
                      type: string
                    type: array
                  lostAt:
                    description: When the group fell below its minimum, while it is below.
                    format: date-time
                    nullable: true
                    type: string
                  minMember:
                    description: The minMember that was admitted.
                    format: int32
                    nullable: true
                    type: integer
                  minimumsHash:
                    description: >-
                      A hash of the minimums that the group has met. Members beyond those are no
                      replacements.
                    nullable: true
                    type: string
                  overdue:
                    description: Whether the run waited longer than maxWaitSeconds for that.
                    type: boolean
                  owners:
                    description: UIDs of the members' controllers. At most 256 are listed.
                    items:
                      type: string
                    type: array
                  preemptedAt:
                    description: When pods were evicted for it, while it waits for them to go.
                    format: date-time
                    nullable: true
                    type: string
                  promoted:
                    description: >-
                      Whether the gang has been passed over for so long that it goes first in its
                      queue.
                    type: boolean
                  queue:
                    description: The queue that admitted it.
                    nullable: true
                    type: string
                  queuedAt:
                    description: >-
                      When the members were first all present. The group's age in its queue counts
                      from here.
                    format: date-time
                    nullable: true
                    type: string
                  readyAt:
                    description: When the members that are not late were first all Ready.
                    format: date-time
                    nullable: true
                    type: string
                  readyTimeouts:
                    description: How many starts in a row were not Ready within recovery.readyTimeoutSeconds.
                    format: int32
                    nullable: true
                    type: integer
                  refused:
                    description: >-
                      Whether a Binding was refused in this run, so that later ones are tried with
                      dryRun first.
                    type: boolean
                  releasedAt:
                    description: When it was last taken off hold. maxWaitSeconds counts from then.
                    format: date-time
                    nullable: true
                    type: string
                  reservedQuota:
                    description: Whether quota has stood idle for the group while it waits.
                    type: boolean
                  reservedSince:
                    description: >-
                      Since when room has stood idle for the group while it waits. It does not yield
                      its reservation to later ones.
                    format: date-time
                    nullable: true
                    type: string
                  restartUntil:
                    description: >-
                      Until when its room is held, while it has no members and its job is expected to
                      make them again.
                    format: date-time
                    nullable: true
                    type: string
                  retryAt:
                    description: When the back-off after the last of those ends.
                    format: date-time
                    nullable: true
                    type: string
                  runningAt:
                    description: When the members were first all running.
                    format: date-time
                    nullable: true
                    type: string
                  settledRoles:
                    description: Late roles that have come, or whose hold has ended.
                    items:
                      type: string
                    type: array
                  started:
                    description: Whether the minimum has been bound at some time in this run.
                    type: boolean
                  successes:
                    description: Members that succeeded, by role.
                    items:
                      description: The members of one role that succeeded.
                      properties:
                        count:
                          default: 0
                          description: How many succeeded.
                          format: int32
                          type: integer
                        deleted:
                          default: 0
                          description: How many of those have been deleted since.
                          format: int32
                          type: integer
                        role:
                          description: The role. Absent for members without one.
                          nullable: true
                          type: string
                      type: object
                    type: array
                  terms:
                    description: >-
                      What else the minimum was admitted on. An edit to the spec may tighten these
                      terms, and does not loosen them.
                    nullable: true
                    properties:
                      booking:
                        description: The Booking whose nodes it may use.
                        nullable: true
                        type: string
                      maxRuntimeSeconds:
                        description: How long after admittedAt its pods are deleted.
                        format: int64
                        nullable: true
                        type: integer
                      podsPerNode:
                        description: The most members on one node.
                        format: int32
                        nullable: true
                        type: integer
                      preemptible:
                        default: false
                        description: Whether it may be evicted for other groups.
                        type: boolean
                      priority:
                        default: 0
                        description: Its priority in its queue.
                        format: int32
                        type: integer
                      requests:
                        additionalProperties:
                          maxItems: 0
                          maxLength: 64
                          maxProperties: 0
                          minItems: 1
                          minProperties: 1
                          minimum: 0.0
                          not:
                            enum:
                            - true
                            - false
                          pattern: ^\+?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]{1,9})?$
                          x-kubernetes-preserve-unknown-fields: true
                        description: >-
                          What the members asked for when the group was last whole. Replacements go first
                          only within this.
                        type: object
                      requiredTopology:
                        description: The node labels in which all members must agree.
                        items:
                          type: string
                        type: array
                      roleMinimums:
                        additionalProperties:
                          format: int32
                          type: integer
                        description: The minimum of each role.
                        type: object
                      rolePodsPerNode:
                        additionalProperties:
                          format: int32
                          type: integer
                        description: The most members of each role on one node.
                        type: object
                      roleTopology:
                        additionalProperties:
                          items:
                            type: string
                          type: array
                        description: The node labels in which the members of each role must agree.
                        type: object
                      segments:
                        description: The segments that must each stay in one domain.
                        items:
                          description: Where the segments of a running group, or of one of its roles, must lie.
                          properties:
                            exclusive:
                              description: Whether each has its domain to itself.
                              type: boolean
                            requiredTopology:
                              description: The node labels in which a segment's members must agree.
                              items:
                                type: string
                              type: array
                            role:
                              description: The role. Absent if all members are cut into these segments.
                              nullable: true
                              type: string
                            size:
                              default: 0
                              description: How many pods one segment has.
                              format: int32
                              type: integer
                          type: object
                        type: array
                      spares:
                        description: How many spares it may have.
                        format: int32
                        nullable: true
                        type: integer
                      user:
                        description: Whose group it is.
                        nullable: true
                        type: string
                    type: object
                  wasReady:
                    description: >-
                      The minimum has been Ready since it was admitted, so
                      recovery.readyTimeoutSeconds no longer applies.
                    type: boolean
                type: object
              running:
                default: 0
                description: Bound members in phase Running.
                format: int32
                type: integer
              shortage:
                description: What it lacks, while it waits for quota or for room on nodes.
                nullable: true
                properties:
                  permanent:
                    description: The group could not start even if nothing else ran, so waiting does not help.
                    type: boolean
                  pool:
                    description: Set if that limit is a pool's.
                    nullable: true
                    type: string
                  queue:
                    description: "The queue whose limit is in the way: the group's own, or an ancestor. Absent if it lacks nodes."
                    nullable: true
                    type: string
                  resource:
                    description: Absent if no one resource is the cause.
                    nullable: true
                    type: string
                  user:
                    description: Set if that limit is the quota for each user.
                    nullable: true
                    type: string
                type: object
              spares:
                description: The node of each spare that is held for it.
                items:
                  type: string
                type: array
              succeeded:
                default: 0
                description: Members that succeeded in this run, deleted ones included.
                format: int32
                type: integer
              user:
                description: Whose group it is.
                nullable: true
                type: string
              waiting:
                default: 0
                description: Members that have no node yet.
                format: int32
                type: integer
            type: object
        required:
        - spec
        title: PodGroup
        type: object
        x-kubernetes-validations:
        - message: metadata.name must be at most 63 characters, because pods name it in a label
          rule: size(self.metadata.name) <= 63
    served: true
    storage: true
    subresources:
      status: {}
