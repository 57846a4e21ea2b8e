"""Writing to what an object or a helmfile deploys.

A changed field becomes a `Need`: a value, and the `Slot`s in the user's files that would bring it
about, the best first. A slot is taken only if all that read it, in any environment, need the same
value there. The chosen values are then spliced into the files together.
"""
