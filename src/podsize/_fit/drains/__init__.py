"""Takes nodes away from a rehearsal, and sees whether their pods come back.

A `DrainRun` starts where one run of the rehearsal ended. With no release, it starts from the
cluster as it is. It closes nodes, evicts or deletes their pods, and lets the rehearsal's scheduler
place the replacements. A journal then undoes all that, so a question costs only the pods it moves.

`evictions` holds what is the same in every run, such as each pod's budgets. `questions` asks all
runs one question, and words the answer. `removing` searches for nodes that can go. `survey` puts
together the answer of `podsize nodes`.
"""
