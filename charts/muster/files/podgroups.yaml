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
              minMember:
                description: How many members must have a node and quota before any is bound.
                format: int32
                maximum: 100000.0
                minimum: 1.0
                type: integer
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
              roles:
                description: A minimum for each kind of member. Their sum may not exceed minMember.
                items:
                  description: One kind of member, such as the parameter servers or the workers.
                  properties:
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
                  required:
                  - minMember
                  - name
                  type: object
                maxItems: 64
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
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
              failed:
                default: 0
                description: Members that failed in this run and still exist.
                format: int32
                type: integer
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
                    until:
                      description: When the hold ends.
                      format: date-time
                      nullable: true
                      type: string
                  type: object
                type: array
              message:
                description: The reason in words, with numbers.
                nullable: true
                type: string
              phase:
                description: Pending, Scheduled (the minimum is bound), Running, Succeeded or Failed.
                nullable: true
                type: string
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
              run:
                description: "The current run: one start of the group, from the time its members were all present."
                nullable: true
                properties:
                  admittedAt:
                    description: When the minimum was admitted. Set once all of it is bound.
                    format: date-time
                    nullable: true
                    type: string
                  id:
                    default: ""
                    description: Identifies the run. Bound members carry it in the annotation muster.dev/run.
                    type: string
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
                  owners:
                    description: UIDs of the members' controllers. At most 256 are listed.
                    items:
                      type: string
                    type: array
                  queuedAt:
                    description: >-
                      When the members were first all present. The group's age in its queue counts
                      from here.
                    format: date-time
                    nullable: true
                    type: string
                  refused:
                    description: >-
                      Whether a Binding was refused in this run, so that later ones are tried with
                      dryRun first.
                    type: boolean
                  runningAt:
                    description: When the members were first all running.
                    format: date-time
                    nullable: true
                    type: string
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
                type: object
              running:
                default: 0
                description: Bound members in phase Running.
                format: int32
                type: integer
              succeeded:
                default: 0
                description: Members that succeeded in this run, deleted ones included.
                format: int32
                type: integer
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
