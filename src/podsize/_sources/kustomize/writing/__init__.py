"""Writing an overlay: into its own manifests and patches, or else into patches of podsize's."""
