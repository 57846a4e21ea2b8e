apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ include "podsize.name" . }}
  {{- include "podsize.metadata" . | nindent 2 }}
spec:
  replicas: {{ .Values.replicas }}
  strategy:
    rollingUpdate: {maxSurge: 1, maxUnavailable: 0}
  selector:
    matchLabels:
      {{- include "podsize.selector" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "podsize.labels" . | nindent 8 }}
      {{- with .Values.podAnnotations }}
      annotations:
        {{- toYaml . | nindent 8 }}
      {{- end }}
    spec:
      serviceAccountName: {{ include "podsize.name" . }}
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: podsize
          image: {{ printf "%s:%v" .Values.image.repository (.Values.image.tag | default .Chart.AppVersion) | quote }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          args:
            - serve
            - {{ printf "--host=%s" .Values.host | quote }}
            - --port={{ .Values.port }}
            - --tls-cert=/etc/podsize/tls/tls.crt
            - --tls-key=/etc/podsize/tls/tls.key
            - --policy=/etc/podsize/config/policy.yaml
            - --recommendations=/etc/podsize/config/recommendations.json
            {{- if .Values.includeReview }}
            - --include-review
            {{- end }}
            {{- if .Values.enforce }}
            - --enforce
            {{- end }}
          ports:
            - {name: https, containerPort: {{ .Values.port }}}
          readinessProbe:
            httpGet: {path: /readyz, port: https, scheme: HTTPS}
            periodSeconds: 5
            timeoutSeconds: 3
          livenessProbe:
            httpGet: {path: /healthz, port: https, scheme: HTTPS}
            initialDelaySeconds: 10
            timeoutSeconds: 3
          lifecycle:
            # Keep answering until the API server has stopped sending reviews here.
            preStop:
              exec:
                command: [sleep, "5"]
          resources:
            {{- toYaml .Values.resources | nindent 12 }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: tls, mountPath: /etc/podsize/tls, readOnly: true}
            - {name: config, mountPath: /etc/podsize/config, readOnly: true}
      volumes:
        - name: tls
          secret:
            secretName: {{ include "podsize.name" . }}-{{ ternary "issued" "tls" .Values.certManager.enabled }}
        - name: config
          configMap:
            name: {{ include "podsize.name" . }}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              {{- include "podsize.selector" . | nindent 14 }}
      {{- range $key := list "imagePullSecrets" "priorityClassName" "nodeSelector" "tolerations" "affinity" }}
      {{- with get $.Values $key }}
      {{ $key }}: {{ toJson . }}
      {{- end }}
      {{- end }}
