"""Kueue's admission, played in the input's order.

These rules for Jobs were checked against the controller of Kueue v0.19.2:

1. The label `kueue.x-k8s.io/queue-name` names a LocalQueue. A Job without it joins the LocalQueue
   `default`, if there is one that is not held.
2. A Job is never admitted if a queue is missing or held, a flavor is missing, or
   `namespaceSelector` does not match. An absent selector matches nothing.
3. Kueue takes a missing request from the LimitRange first, and Kubernetes from the limit first.
4. A Job is never admitted if a request exceeds its limit or breaks the LimitRange, or if no
   resource group covers it.
5. In each resource group, the Job gets the first flavor that has room and suits its pods. With
   `whenCanBorrow: TryNextFlavor`, a flavor that needs no borrowing comes first.
6. A queue borrows what its cohort does not use, within its `borrowingLimit` and the others'
   `lendingLimit`.
7. With `kueue.x-k8s.io/job-min-parallelism`, the largest count that fits is admitted.
8. Later Jobs pass one that waits, except under `StrictFIFO`.

The rules for other kinds were only read in Kueue's source. `submissions` says which of a workload's
pods are admitted together.
"""
