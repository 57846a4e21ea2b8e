"""Volcano's gangs against their Queues. The rules were only read, in volcano-sh/volcano ed72c7c.

A gang is never admitted if its Queue is missing, is not open or is not a leaf, or if its minimum is
above the `capability` of the Queue or of an ancestor. It waits if its minimum does not fit beside
`status.allocated` and the gangs before it. Other queues' guarantees are reserved even while they
are idle: on 8 CPUs, a guarantee of 6 leaves 2 for the rest.
"""
