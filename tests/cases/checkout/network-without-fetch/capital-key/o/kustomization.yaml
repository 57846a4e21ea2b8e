resources: [d.yaml]
Bases: ["http://127.0.0.1:PORT/d.yaml"]
