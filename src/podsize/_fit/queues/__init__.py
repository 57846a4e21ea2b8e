"""Whether Kueue and Volcano admit the queued workloads.

The queues decide first, because they change what the other checks see. An admitted job may have
fewer pods and a flavor's node selector, which `apply_flavors` gives it. A job that waits has no
pods yet, so `waiting_workloads` checks each such job by itself.
"""
