# machines: v1 v2
# An OOM kill is a result, is counted for its own trial alone, and cannot be hidden by a wrapper.

run trial -memory 64 load -hold 20
expect '^status=ok' '^limit_mib=64$' '^oom_kills=0$'

run trial -memory 64 load -hold 200
expect_status 0
expect '^status=oom' '^reason=killed by the kernel at the memory limit of 64'
expect_between rss_mib 48 80

run trial -memory 64 sh -c 'load -hold 200; true'
expect '^status=oom'

run trial -memory 64 -runs 2 sh -c '[ -e second ] || { touch second; load -hold 200; }'
expect '^status=oom' '^status=ok' '^oom_kills=0$'

# A SIGKILL from elsewhere is a crash.
run trial -memory 64 sh -c 'kill -9 $$'
expect '^status=crashed'

# Under gotune's own limit, with no flag, the kernel takes the trial and leaves gotune.
cgroup pod memory=96M
run inside pod trial load -hold 300
expect_status 0
expect '^status=oom' '^reason=killed by the kernel for lack of memory'

# The kernel may take the run's supervisor as well. That is still a result, and the next run gets a new supervisor.
run inside pod trial -runs 2 sh -c '[ -e again ] || { touch again; echo 1000 >/proc/$PPID/oom_score_adj; echo 0 >/proc/self/oom_score_adj; exec load -hold 300; }'
expect_status 0
expect '^status=oom' '^status=ok'
