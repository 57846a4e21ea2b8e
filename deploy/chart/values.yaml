image:
  # No image is published. Build the Dockerfile and push it to a registry of yours.
  repository: podsize
  tag: ""  # The chart's appVersion.
  pullPolicy: IfNotPresent
imagePullSecrets: []

# The text of a policy file: --set-file policy=podsize.yaml. Empty: only annotations apply.
policy: ""
# The output of `podsize recommend -o json`: --set-file recommendations=advice.json.
recommendations: ""
# Apply the advice that is for review too.
includeReview: false
# Deny pods that break the policy, instead of warning.
enforce: false

webhook:
  # The namespaces that opt in. The release's own and kube-system are always left out.
  namespaceLabels:
    podsize.dev/webhook: enabled
  excludedNamespaces: []
  objectSelector: {}
  failurePolicy: Ignore
  timeoutSeconds: 3

certManager:
  # False: the chart makes a certificate, and keeps it across upgrades.
  enabled: false
  # An Issuer or ClusterIssuer that fills in ca.crt. Empty: the chart adds a CA of its own.
  issuerRef: {}

replicas: 2
host: 0.0.0.0  # "::" on a cluster with IPv6.
port: 8443
resources:
  requests: {cpu: 100m, memory: 128Mi}
  limits: {memory: 256Mi}
podAnnotations: {}
priorityClassName: ""
nodeSelector: {}
tolerations: []
affinity: {}
