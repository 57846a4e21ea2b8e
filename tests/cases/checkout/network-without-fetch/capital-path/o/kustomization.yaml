resources: [d.yaml]
patches: [{Path: "http://127.0.0.1:PORT/p.yaml"}]
