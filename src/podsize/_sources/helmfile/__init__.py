"""helmfile: its releases, evaluated and rendered by the real program."""
