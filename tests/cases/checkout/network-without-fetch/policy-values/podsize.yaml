apiVersion: podsize.dev/v1
kind: Policy
spec:
  environments: [{name: p, paths: [charts/web], values: ["http://127.0.0.1:PORT/v.yaml"]}]
