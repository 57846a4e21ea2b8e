# A first policy, made from the medians of 4 sized containers. Review its numbers,
# see their effect with `podsize plan --explain`, and apply them with `podsize write`.
apiVersion: podsize.dev/v1
kind: Policy
spec:
  memory:
    # No container may be larger.
    max: 8Gi

  # A class sizes what a container leaves open. Declared values stay as they are.
  classes:
    - name: general
      # With false, only pods annotated `podsize.dev/class: general` get it.
      default: true
      # The CPU request for each Gi of requested memory.
      cpuPerGi: 500m
      memory:
        # The limit of a container that declares no memory. It is killed above it.
        default: 256Mi
        # Its request, as a share of that limit.
        requestRatio: 1

  # What one core and one Gi cost a month. Reports then show money.
  # prices: {cpu: 24, memory: 3.2, currency: USD}

  # Your nodes, to check the fit with no cluster at hand.
  # nodePools:
  #   - {name: general, allocatable: {cpu: 4, memory: 16Gi}, count: 3}

  # Findings to silence, by code.
  # ignore: [limit-added]

  # Each is planned alone. Rename them as you like.
  environments:
    - name: "clusters/production"
      paths: ["clusters/production"]
    - name: "clusters/staging"
      paths: ["clusters/staging"]
