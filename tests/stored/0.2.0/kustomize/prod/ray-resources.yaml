- op: test
  path: /spec/headGroupSpec/template/spec/containers/0/name
  value: app
- op: add
  path: /spec/headGroupSpec/template/spec/containers/0/resources
  value:
    requests:
      cpu: 700m
