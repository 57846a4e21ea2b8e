"""Flux: Kustomizations and HelmReleases, built as its controllers build them."""
