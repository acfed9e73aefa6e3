ogrdelta_stage(shard SOURCES classify.c commit.c leader.c output.c plan.c report.c scan.c USES od_run)
