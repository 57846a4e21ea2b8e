"""Places batches of alike pods on numbered nodes, or proves that it cannot be done.

A `Problem` is numbers alone: what each node has free, and for each batch its count, its needs and
the nodes that it may use, as a bit for each. Two kinds of rule tie pods together. A `Conflict`
keeps some pods out of the domains that others are in, and a `Spread` keeps domains evenly filled.

`solve` tries the cheap ways first. It places the pods that have no choice, keeps others where they
are now, and packs the rest greedily (`packing`). That settles most problems. If pods are left over,
it looks for a counting argument that they cannot fit (`proofs`), then packs again in other orders,
and last tries every placement that is not a mirror image of another (`search`). So `fits` always
comes with a placement, and `does-not-fit` with a batch that is hopeless alone or one of `reasons`.
The work is bounded by an `Effort` in steps, never in seconds, so that results repeat. When that
runs out, the answer is `unknown`.
"""
