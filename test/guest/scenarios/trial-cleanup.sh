# machines: v1 v2
# No process and no cgroup outlives gotune, however it ends.

gone() { ! pidof load; }

# The program makes a cgroup of its own, and leaves a process in another session.
cat >untidy <<'END'
. /lib.sh
mkdir "$(cpu_dir "$(load | sed -n 's/^cpu_cgroup=//p')")/own"
echo $PPID >supervisor
setsid load -until never &
eventually test -e ready
[ "$1" = exit ] || wait
END
run trial -cpus 1 -memory 64 sh untidy exit
expect '^status=ok' 'warning: The program left processes behind'
gone
expect_clean

echo "gotune is killed, and its supervisor cleans up"
rm ready
cgroup pod
start pod trial -cpus 1 -memory 64 sh untidy wait
eventually test -e ready
kill -9 "$pid"
eventually gone
expect_clean
inside pod true

echo "both are killed, and the next run cleans up, sparing a gotune that lives"
rm ready
start / trial -cpus 1 load -until finished
living=$pid
eventually test -e ready
mv log living.log
rm ready
start / trial -cpus 1 -memory 64 sh untidy wait
eventually test -e ready
kill -STOP "$pid"
kill -9 "$(cat supervisor)" "$pid"
wait "$pid" || true
crashed() { find /sys/fs/cgroup -name "gotune-$pid-*" | grep .; }
crashed || fail "the crash left nothing to clean up"
run trial true
if crashed; then fail "the cgroups of the crashed run are still there"; fi
touch finished
wait "$living"
run cat living.log
expect '^status=ok'
gone
