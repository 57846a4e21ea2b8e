apiVersion: podsize.dev/v1
kind: Policy
spec:
  # Needed only because this folder is not a checkout of that repository.
  repositories:
    https://example.com/shop/deploy.git: .
