"""Takes nodes away from a rehearsal, and sees whether their pods come back.

Each `DrainRun` starts where one run of the rehearsal ended, or from the cluster as it is if there
is no release. It closes nodes, evicts or deletes their pods, and lets the rehearsal's scheduler
place the replacements. `evictions` knows what never changes: each pod's budgets and controller.
A journal undoes each question, so that one costs only the pods that it moves. `questions` asks all
runs and words the outcome, `removing` searches for nodes that can go, and `survey` asks it all.
"""
