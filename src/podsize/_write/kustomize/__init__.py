"""Changes to what an overlay builds, as changes to its manifests and patches."""
