"""Commits policy.yaml to a sharded store in this process, and settles as many shards as the argument says."""

import sys

from ogrdelta_cluster import stages

with stages.Leader("policy.yaml", ["SHARDS=2"]) as leader:
    plan = leader.plan
    batches = [stages.scan(plan, task) for task in leader.tasks]
    leader.guard([stages.classify(plan, i, [dealt[i] for dealt in batches]) for i in range(plan.shards)])
    leader.commit()
    for shard in range(int(sys.argv[1])):
        stages.settle(plan, shard)
