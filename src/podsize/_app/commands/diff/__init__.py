"""`diff`: an old side and a new one, from two paths, a git revision or a cluster."""
