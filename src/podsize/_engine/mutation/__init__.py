"""What webhooks do to a pod on its way in: added containers, and changed sizes."""
