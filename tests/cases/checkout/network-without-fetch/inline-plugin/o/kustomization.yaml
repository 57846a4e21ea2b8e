resources: [d.yaml]
transformers: ['{apiVersion: builtin, kind: PatchTransformer, metadata: {name: p}, path: "http://127.0.0.1:PORT/p.yaml"}']
