apiVersion: v1
type: postrenderer/v1
name: podsize
version: 1.0.0
runtime: subprocess
runtimeConfig:
  platformCommand:
    - command: ${HELM_PLUGIN_DIR}/post-render
    - os: windows
      command: podsize
      args: [post-render]
