"""Where manifests come from. Each source reads them, and writes changes back."""
