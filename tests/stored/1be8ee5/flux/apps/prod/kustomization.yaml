namespace: shop
resources: [web.yaml]
configMapGenerator:
  - name: web-sizes
    files: [values.yaml=web.podsize.yaml]
    options: {disableNameSuffixHash: true}
