apiVersion: apps/v1
kind: Deployment
metadata:
  name: muster
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "muster.labels" . | nindent 4 }}
spec:
  replicas: {{ .Values.replicaCount }}
  strategy:
    rollingUpdate: {maxSurge: 1, maxUnavailable: 0}
  selector:
    matchLabels: {{- include "muster.selector" . | nindent 6 }}
  template:
    metadata:
      labels: {{- merge (include "muster.labels" . | fromYaml) (.Values.podLabels | default dict) | toYaml | nindent 8 }}
      {{- with .Values.podAnnotations }}
      annotations: {{- toYaml . | nindent 8 }}
      {{- end }}
    spec:
      serviceAccountName: muster
      {{- range $field := list "affinity" "imagePullSecrets" "nodeSelector" "priorityClassName" "tolerations" }}
      {{- with get $.Values $field }}
      {{ $field }}: {{- toYaml . | nindent 8 }}
      {{- end }}
      {{- end }}
      {{- if not .Values.affinity }}
      affinity:
        podAntiAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
            - weight: 100
              podAffinityTerm:
                topologyKey: kubernetes.io/hostname
                labelSelector:
                  matchLabels: {{- include "muster.selector" . | nindent 20 }}
      {{- end }}
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: muster
          {{- with .Values.image }}
          {{- $version := ternary (print "@" .digest) (print ":" (.tag | default $.Chart.AppVersion)) (ne .digest "") }}
          image: {{ print .repository $version | quote }}
          imagePullPolicy: {{ .pullPolicy }}
          {{- end }}
          args:
            - run
            - --namespace={{ .Release.Namespace }}
            - --metrics-addr=:{{ .Values.metrics.port }}
            - --default-queue={{ .Values.defaultQueue }}
            {{- if eq (toString .Values.autoscalerMarks) "false" }}
            - --autoscaler-marks=false
            {{- end }}
            {{- if eq (toString .Values.patchJobs) "false" }}
            - --patch-jobs=false
            {{- end }}
            {{- if hasKey .Values "fairShareHalfLife" }}
            - --fair-share-half-life={{ .Values.fairShareHalfLife }}
            {{- end }}
            {{- if hasKey .Values "probation" }}
            - --probation={{ .Values.probation }}
            {{- end }}
            {{- if hasKey .Values "unhealthyConditions" }}
            - --unhealthy-conditions={{ join "," .Values.unhealthyConditions }}
            {{- end }}
            {{- if hasKey .Values "unhealthyLabels" }}
            - --unhealthy-labels={{ join "," .Values.unhealthyLabels }}
            {{- end }}
            - --lease-seconds={{ .Values.leaseSeconds }}
            - --log-format={{ .Values.logFormat }}
            {{- range .Values.schedulerNames }}
            - --scheduler-name={{ . }}
            {{- end }}
            {{- range .Values.workloadKinds }}
            - {{ print "--workload-kind=" (toJson .) | quote }}
            {{- end }}
            {{- range .Values.extraArgs }}
            - {{ quote . }}
            {{- end }}
          env:
            - {name: RUST_LOG, value: {{ .Values.logLevel }}}
          ports:
            - {name: metrics, containerPort: {{ .Values.metrics.port }}}
          livenessProbe:
            httpGet: {path: /healthz, port: metrics}
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /readyz, port: metrics}
            periodSeconds: 5
            timeoutSeconds: 5
          resources: {{- toYaml .Values.resources | nindent 12 }}
          terminationMessagePolicy: FallbackToLogsOnError
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
