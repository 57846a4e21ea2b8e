resources: [web.yaml, web.podsize.yaml]
