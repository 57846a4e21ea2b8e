"""Plays a release from the cluster as it is, as the controllers and the scheduler would.

`start` turns the release into alike pods, which `rules` ties together by their spreads and
affinities. Room, host ports, anti-affinity and skew are judged by the solver's `Placement`, so the
placer and the rehearsal cannot disagree about a rule. In a run (`runs`), the `controllers` create
and delete pods in a `RunState`, quotas admit them, and the `scheduler` binds them, until nothing
moves. Ties and races are settled by a seeded generator, and work is bounded in steps, so results
repeat. If a run gets stuck, `fixes` tries changes until all runs complete. A `Rehearsal` plays
on whatever nodes it is given, and makes no findings. `check` judges the outcome for a release.
"""
