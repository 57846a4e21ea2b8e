"""The Flux Operator: a FluxInstance, and ResourceSets."""
