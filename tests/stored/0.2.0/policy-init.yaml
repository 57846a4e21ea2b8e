# What this repository deploys. As it stands, this file changes no size.
apiVersion: podsize.dev/v1
kind: Policy
spec:
  # Each is planned alone. Rename them as you like.
  environments:
    - name: "clusters/{name}"
      paths:
        - "clusters/{name}"

  # Paths that the search skips.
  exclude: []

  # What one core and one Gi cost a month. Reports then show money.
  # prices: {cpu: 24, memory: 3.2, currency: USD}

  # Your nodes, to check the fit with no cluster at hand.
  # nodePools:
  #   - {name: general, allocatable: {cpu: 4, memory: 16Gi}, count: 3}

  # Findings to silence, by code.
  # ignore: [no-requests]

  # The keys below size and bound pods. Their numbers are the medians of 4 sized containers.
  # See their effect with `podsize plan --explain` before you run `podsize write`.

  # No container may be larger.
  # memory: {max: 8Gi}

  # A default class sizes every container that leaves a value open. One that declares no memory
  # gets this limit, and is killed above it.
  # classes:
  #   - {name: general, default: true, cpuPerGi: 500m, memory: {default: 256Mi, requestRatio: 1}}
