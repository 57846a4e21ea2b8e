"""Objects that deploy other sources: those of Flux and Argo CD."""
