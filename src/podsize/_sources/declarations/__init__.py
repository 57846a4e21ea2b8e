"""What Flux, Argo CD and helmfile share: an object or a file that declares other sources."""
