#!/bin/sh
# Makes written.tar.gz: what commit 544eae3 stored, exported and left on a cluster.
# The stories old_*.txtar check that today's gotune still reads all of it.
#
# Run this again only to add a case, never to make a test pass. It needs Linux, and runs in a fixed folder under a
# fixed host name, so that the archive names no real machine.
set -eu
here=$(cd "$(dirname "$0")" && pwd)
export WORK=/tmp/gotune-release

if [ "$(hostname)" != release-host ]; then
	bin=$(mktemp -d)
	trap 'rm -rf "$bin" "$WORK"' EXIT
	git -C "$(git -C "$here" rev-parse --show-toplevel)" archive 544eae3 | tar -x -C "$bin"
	go -C "$bin" build -o gotune ./cmd/gotune
	# That commit's test binary is the fake kubectl or the web server, depending on its name.
	go -C "$bin" test -c -o kubectl ./internal/cli
	ln "$bin/kubectl" "$bin/webserver"
	PATH=$bin:$PATH unshare --map-root-user --uts sh -c 'hostname release-host && sh "$0"' "$here/make.sh"
	exit
fi

mkdir "$WORK" "$WORK/bin" "$WORK/exports"
cp "$(command -v webserver)" "$WORK/bin"
cd "$WORK"
export GOTUNE_HOME="$WORK/.gotune" KUBECONFIG="$WORK/none"

cat >job.sh <<'END'
#!/bin/sh
# The cost is least at N=6, and N=9 fails. The run whose number is in the file "stop" signals gotune.
echo run >>count
if [ -e stop ] && read -r run signal <stop && [ "$(wc -l <count)" -eq "$run" ]; then
	kill -"$signal" "$(cat pid)"
	[ "$signal" = KILL ] || sleep 1
fi
[ "$N" = 9 ] && echo 'no room' >&2 && exit 3
echo "cost $((100 + (N - 6) * (N - 6) * 10)) rss 9000000"
END
chmod +x job.sh
printf 'module example.com/work\n\ngo 1.24\n' >go.mod
cat >work_test.go <<'END'
package work

import (
	"os"
	"testing"
)

var sink []byte

func BenchmarkWork(b *testing.B) {
	for _, name := range []string{"small", "large"} {
		b.Run(name, func(b *testing.B) {
			for range b.N {
				sink = make([]byte, 1<<16)
			}
			steps := 100.0
			if os.Getenv("GOGC") == "400" {
				steps = 50
			}
			b.ReportMetric(steps, "steps/op")
		})
	}
}
END
cat >gotune.yaml <<'END'
project: file
setup: echo up
prepare: echo before
check: echo checked
cleanup: echo after
teardown: echo down
build: cp job.sh {binary}
command: ["{binary}", -workers, "{N}"]
limits: {cpus: 1500m, memory: 512Mi, enforce: watch}
knobs:
  GOGC: auto
  GOAMD64: [v1, v3]
  N: {values: "1..8:log", baseline: 1, description: workers}
  cache: {values: [small, large], apply: "echo {value} > cache", read: cat cache}
metrics:
  cost: 'cost (\d+)'
  p99: {file: report.json, json: latency.p99}
  size: {command: du -sb ., pattern: '^(\d+)'}
minimize: cost
require: [p99<=20ms, rss<=2x]
runs: 30
confirm: 12
warmup: 1
baseline_runs: 4
repeats: 2
budget: 10m
timeout: 30s
search: random
seed: 7
END
cat >service.yaml <<'END'
command: bin/webserver -port {port}
service:
  url: http://127.0.0.1:{port}/q
  ready: http://127.0.0.1:{port}/q?ready
  rate: 50
  method: POST
  body: '{"q": 1}'
  headers: {Accept: text/plain}
  connections: 4
  warmup_time: 0
  duration: 200ms
  max_duration: 200ms
knobs: {MODE: [a, b]}
require: [p99<=1m]
runs: 4
confirm: 2
seed: 1
END

# experiment NAME STOP COMMAND FLAG... runs one under the project NAME, and exports it. STOP is "RUN SIGNAL" or "never".
experiment() {
	name=$1 stop=$2 command=$3
	shift 3
	rm -f count stop
	[ "$stop" = never ] || echo "$stop" >stop
	sh -c 'echo $$ >pid; exec gotune "$@"' sh "$command" --project "$name" "$@" </dev/null || [ "$stop" != never ]
	sleep 3 # for a kubectl that outlives gotune
	[ ! -d cluster ] || mv cluster "$name.cluster"
	for format in json env profile; do
		gotune export last --format $format -o "exports/$name.$format" || [ $format = profile ]
	done
}

mv gotune.yaml file.yaml # or every experiment would read it
cost='--seed 1 --metric cost=cost.(\d+) --metric rss=rss.(\d+) --minimize cost --baseline N=1'
tune="tune $cost --knob N=1..9 --runs 10"
sweep="sweep $cost --knob N=1,6,9 --runs 4"
kube='--kube --image app:1 --cpus 1 --memory 1Gi --parallel 2'
set -f
experiment command never $tune -- ./job.sh
experiment benchmark never tune --seed 1 --bench Work --benchtime 20ms --knob GOGC=100,400 --runs 6 --minimize steps/op \
	--memory 512Mi --enforce watch
experiment service never tune -f service.yaml
experiment sweep never $sweep -- ./job.sh
experiment gate never sweep $cost --knob N=1,6 --runs 4 --fail-if-slower 5% -- ./job.sh
experiment cluster never $tune $kube -- ./job.sh
experiment stopped-search '7 INT' $tune -- ./job.sh
experiment killed-confirmation '16 KILL' $tune -- ./job.sh
experiment stopped-sweep '6 INT' $sweep -- ./job.sh
experiment cluster-search '7 KILL' $tune $kube -- ./job.sh
experiment cluster-confirmation '16 KILL' $tune $kube -- ./job.sh
experiment cluster-sweep '6 KILL' $sweep $kube -- ./job.sh
set +f
for file in file service; do
	gotune tune -f $file.yaml --dry-run --json >exports/$file.plan
done
gotune list --json >exports/list.json

tar -c --sort=name --owner=0 --group=0 --mtime=@0 .gotune/gotune.db exports ./*.cluster ./*.yaml job.sh |
	gzip -9n >"$here/written.tar.gz"
