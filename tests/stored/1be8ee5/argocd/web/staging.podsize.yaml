# Written by podsize from the policy. Do not edit: every write recomputes it.
resources:
  requests:
    memory: 512Mi
  limits:
    memory: 512Mi
