"""Finding a placement, or a proof that there is none."""
