# machines: v1 v2
# The whole command under real limits.

echo "an OOM kill rules a setting out"
run gotune tune --memory 128Mi --knob HOLD=10,40,300 --baseline HOLD=10 --maximize rss --require 'rss<=1GiB' \
	--growth 1 --runs 8 --seed 1 --json -- load -hold {HOLD}
expect_status 0
expect 'HOLD=300.*killed by the kernel at the memory limit of 128 MiB' '"command": "load -hold 40"' '"failed": 1'

echo "a baseline that is killed is rescued"
# With 80 MiB alive, the program needs over 160 at GOGC=100. The default guard leaves too little room for the
# collector's lag on an emulated CPU, so the limit alone decides.
run gotune tune --cpus 2 --memory 150Mi --require 'rss<=150MiB' --runs 10 --seed 1 --json -- load -hold 80 -churn 150
expect_status 0
expect '"verdict": "rescued"'

echo "without the flags, the limit that gotune runs under is known"
cgroup pod cpus=0.5 memory=256M
run inside pod gotune tune --runs 5 --confirm 0 --seed 1 -- load -churn 50
expect_status 0
expect 'GOMEMLIMIT'

echo "limits that cannot be enforced are an error, before any run"
run as_user env GOTUNE_HOME="$PWD/users-home" gotune tune --memory 128Mi -- touch ran
expect_status 1
expect 'hint: --enforce watch'
[ ! -e ran ] || fail "the command was run"

echo "an interrupt leaves nothing"
start pod gotune tune --cpus 0.5 --memory 128Mi -- load -until never
eventually test -e ready
kill -TERM "$pid"
wait "$pid" || true
if pidof load; then fail "the program still runs"; fi
inside pod true
