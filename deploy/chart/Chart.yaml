apiVersion: v2
name: podsize
description: Applies a podsize policy to new pods, as a mutating admission webhook
type: application
version: 0.2.0
appVersion: 0.2.0
kubeVersion: ">=1.25.0-0"
