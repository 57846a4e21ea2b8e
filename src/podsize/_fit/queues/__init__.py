"""Whether Kueue and Volcano admit the queued workloads.

The queues decide first, since they change what the other checks see: an admitted job may have
fewer pods and a flavor's node selector, and one that waits has no pods yet. `seating` makes that
release, and `waiting_workloads` checks each workload that was left out by itself.
"""
