# machines: systemd
# From a login session, trials run in a systemd scope that carries the session's limits.

export XDG_RUNTIME_DIR=/run/user/1000
eventually test -S "$XDG_RUNTIME_DIR/bus"

# session [PROPERTY...] -- COMMAND...: runs a command beside a shell, in a scope that belongs to root.
session() {
	properties=
	while [ "$1" != -- ]; do properties="$properties -p $1" && shift; done
	shift
	systemd-run --quiet --scope --slice user-1000.slice $properties sh -c '"$@"; exit' sh "$@"
}

run session -- as_user trial -cpus 0.2 -memory 64 load -burn 2s
expect '^status=ok' '^quota=0.2$' '^limit_mib=64$' '^cpu_cgroup=.*/user@1000.service/.*gotune-.*\.scope/gotune-'
expect_between cpus_used 0.02 0.3
expect_between throttled 3 1000
expect_clean

echo "an OOM kill does not take the scope with it"
run session -- as_user trial -memory 64 -runs 2 sh -c '[ -e second ] || { touch second; load -hold 200; }'
expect '^status=oom' '^status=ok'

echo "the session's limits go along, also those that were not asked for"
run session CPUQuota=50% MemoryMax=128M AllowedCPUs=0-2 -- as_user trial -cpus 2 load
expect '^status=ok' '^quota=0.5$' '^limit_mib=128$' '^numcpu=3$' 'warning: Runs get 0.5 CPUs'
run session CPUQuota=200% -- as_user trial -memory 64 load
expect '^quota=2$' '^gomaxprocs=2$' '^limit_mib=64$'

echo "root gets a scope of the system's"
run session MemoryMax=128M -- trial -cpus 1 load
expect '^status=ok' '^quota=1$' '^limit_mib=128$' '^cpu_cgroup=/system.slice/gotune-'

echo "gotune is killed"
session -- as_user trial -cpus 1 load -until never &
eventually test -e ready
kill -9 "$(awk '{ print $4 }' "/proc/$(awk '{ print $4 }' "/proc/$(pidof load)/stat")/stat")" # the parent of the program's supervisor
eventually sh -c '! pidof load'
expect_clean

echo "there is no user manager to ask"
run session -- env -u XDG_RUNTIME_DIR as_user trial -memory 64 load
expect_status 1
expect 'no systemd scope: Failed to connect' 'hint: --enforce watch'

echo "systemd before 252 does not hand the CPU controller to users"
mkdir -p /run/systemd/system/user@1000.service.d
printf '[Service]\nDelegate=\nDelegate=memory pids\n' >/run/systemd/system/user@1000.service.d/old.conf
systemctl stop user@1000.service
systemctl daemon-reload
systemctl start user@1000.service
eventually test -S "$XDG_RUNTIME_DIR/bus"
run session -- as_user trial -cpus 1 load
expect_status 1
expect 'hint: .*Delegate=cpu'
rm -r /run/systemd/system/user@1000.service.d
systemctl daemon-reload
systemctl restart user@1000.service
