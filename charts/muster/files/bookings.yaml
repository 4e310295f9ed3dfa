---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: bookings.muster.dev
spec:
  group: muster.dev
  names:
    categories:
    - muster
    kind: Booking
    plural: bookings
    shortNames:
    - mb
    singular: booking
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.phase
      name: Phase
      type: string
    - jsonPath: .status.nodeCount
      name: Nodes
      type: integer
    - jsonPath: .spec.start
      name: Start
      type: string
    - jsonPath: .spec.end
      name: End
      type: string
    - jsonPath: .spec.queues
      name: Queues
      priority: 1
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].message
      name: Message
      type: string
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: "A Booking sets nodes aside for a time: for maintenance, or for the groups of some queues."
        properties:
          spec:
            description: Which nodes are set aside, when, and for whom.
            properties:
              atStart:
                description: "Evict (the default): what is in the way is evicted in time for the start. Wait: it is left to end."
                enum:
                - Evict
                - Wait
                nullable: true
                type: string
              end:
                description: When they are open to all again. Nothing is evicted then.
                format: date-time
                type: string
              nodeSelector:
                additionalProperties:
                  type: string
                description: The labels of the nodes to choose from.
                maxProperties: 64
                nullable: true
                type: object
              nodes:
                description: "How many of those nodes to book. Muster chooses them, and replaces one that breaks. Default: all."
                format: int32
                maximum: 5000.0
                minimum: 1.0
                nullable: true
                type: integer
              queues:
                description: >-
                  The groups in these Queues, and in those below them, may name the Booking and
                  use its nodes. With none it is for maintenance, and nothing may run.
                items:
                  maxLength: 253
                  minLength: 1
                  type: string
                maxItems: 64
                type: array
              start:
                description: When the nodes must be free, in RFC 3339.
                format: date-time
                type: string
            required:
            - end
            - start
            type: object
            x-kubernetes-validations:
            - fieldPath: .end
              message: must be after spec.start
              rule: self.end > self.start
            - fieldPath: .end
              message: must be before the year 9999
              rule: self.end < timestamp('9999-01-01T00:00:00Z')
            - message: "give nodeSelector or nodes; nodeSelector: {} books every node of the cluster"
              rule: has(self.nodeSelector) || has(self.nodes)
          status:
            description: The booked nodes, and what is still on them. Only Muster writes it.
            nullable: true
            properties:
              clearAt:
                description: When all of them will have gone, if that is known.
                format: date-time
                nullable: true
                type: string
              conditions:
                description: "Accepted: whether it is in force. Ready: whether its nodes are free for it, or will be at its start."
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
              inTheWay:
                description: >-
                  The groups and pods on those nodes that must leave. It lists the 64 that will
                  go last.
                items:
                  description: A group, or a single pod, that is on booked nodes.
                  properties:
                    exit:
                      description: "How it will leave: Terminating, TimeLimit, Eviction or OwnEnd. With EvictionRefused or OtherScheduler, Muster cannot make it."
                      type: string
                    goneBy:
                      description: When it will have gone, if that is known.
                      format: date-time
                      nullable: true
                      type: string
                    kind:
                      description: PodGroup or Pod.
                      type: string
                    name:
                      description: Its name.
                      type: string
                    namespace:
                      description: Its namespace.
                      type: string
                    pods:
                      description: How many of its pods are on the booked nodes.
                      format: int32
                      type: integer
                  required:
                  - exit
                  - kind
                  - name
                  - namespace
                  - pods
                  type: object
                type: array
              nodeCount:
                default: 0
                description: How many nodes it has.
                format: int32
                type: integer
              nodes:
                description: Their names, or the first 5,000.
                items:
                  type: string
                type: array
              phase:
                description: Refused, Upcoming, Active or Ended.
                nullable: true
                type: string
            type: object
        required:
        - spec
        title: Booking
        type: object
    served: true
    storage: true
    subresources:
      status: {}
