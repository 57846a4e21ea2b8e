resources: [web.yaml, api.yaml]
