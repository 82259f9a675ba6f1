# machines: systemd
# The exported drop-in outranks a unit's environment files, and gives the service the limits of the trials.

tuned='it'\''s $HOME %h "a" b\c'
printf '#!/bin/sh\n[ "$MODE" = plain ] && echo cost 9 || echo cost 1\n' >job.sh
chmod +x job.sh
gotune tune --knob "MODE=plain,$tuned" --baseline MODE=plain --metric 'cost=cost (\d+)' --minimize cost \
	--memory 64Mi --cpus 1.5 --enforce watch --runs 4 --seed 1 -- ./job.sh

cat >show.sh <<'END'
env
cd "/sys/fs/cgroup$(cut -d: -f3 /proc/self/cgroup)"
grep . memory.max memory.high memory.swap.max cpu.max
END
printf 'MODE=unit\nEnvironment=kept\n' >unit.env
echo MODE=edited >edited.env
dropins=/etc/systemd/system/api.service.d
mkdir "$dropins"
cat >/etc/systemd/system/api.service <<END
[Unit]
DefaultDependencies=no
[Service]
Type=oneshot
EnvironmentFile=$PWD/unit.env
MemoryHigh=32M
ExecStart=/bin/sh $PWD/show.sh
StandardOutput=append:$PWD/log
END
printf '[Service]\nEnvironmentFile=%s/edited.env\n' "$PWD" >"$dropins/override.conf"

start_api() {
	rm -f log
	systemctl daemon-reload
	systemctl start api.service
	run cat log
}

gotune export last --format systemd --candidate -o "$dropins/zz-gotune.conf"
start_api
grep -qxF "MODE=$tuned" out || fail "MODE is not the tuned value"
expect '^Environment=kept$' '^memory.max:67108864$' '^memory.high:max$' '^memory.swap.max:0$' '^cpu.max:150000 100000$'
reject overridden GOTUNE_DROP_IN '^(MemoryMax|CPUQuota|ExecStartPre)='

echo "under another name it cannot read itself, and the log says so"
mv "$dropins/zz-gotune.conf" "$dropins/tuning.conf"
start_api
expect '^MODE=edited$' 'the tuned MODE is overridden'

echo "that name is enough if no environment file has the variable"
: >unit.env
: >edited.env
start_api
grep -qxF "MODE=$tuned" out || fail "MODE is not the tuned value"
reject overridden

rm -r "$dropins" /etc/systemd/system/api.service
systemctl daemon-reload
