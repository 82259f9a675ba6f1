#!/bin/bash
# Records what the load tools print, into recorded/. With no arguments it records all of them:
#
#	./record.sh [wrk] [vegeta] [hey] [oha] [ghz]
#
# Each must be on the PATH:
#
#	apt-get install wrk hey
#	go install github.com/tsenart/vegeta/v12@latest
#	go install github.com/bojand/ghz/cmd/ghz@latest
#	cargo install oha
#
# A recording's first line holds the server's own counts of good and bad answers, which the tests
# compare with, and the command. The rest is the command's stdout.
set -euo pipefail
cd "$(dirname "$0")"
work=$(mktemp -d)
trap 'kill $(jobs -p) 2>/dev/null || true; rm -r "$work"' EXIT
go build -o "$work/server" server/main.go
mkfifo "$work/said"

# record NAME LINE MODE... runs LINE against a new server in each mode.
record() {
	local name=$1 line=$2 mode server addr counts
	for mode in "${@:3}"; do
		"$work/server" "$mode" >"$work/said" &
		server=$!
		exec 3<"$work/said"
		read -r addr <&3
		ADDR=$addr timeout 60 sh -c "$line" >"$work/stdout"
		kill $server
		read -r counts <&3
		wait $server
		{ echo "$counts $line"; cat "$work/stdout"; } >"recorded/$name.$mode.txt"
	done
}

all=(clean mixed rejected broken)
[ $# -gt 0 ] || set -- wrk vegeta hey oha ghz
for tool; do
	case $tool in
	wrk)
		record wrk 'wrk -t1 -c2 -d1s --latency http://$ADDR/' "${all[@]}"
		record wrk-timeout 'wrk -t1 -c2 -d2s --timeout 1s --latency http://$ADDR/' slow
		record wrk-plain 'wrk -t1 -c2 -d1s http://$ADDR/' clean
		;;
	vegeta)
		attack='echo GET http://$ADDR/ | vegeta attack -rate 200 -duration 1s'
		record vegeta "$attack | vegeta report" "${all[@]}" slow
		record vegeta-json "$attack | vegeta report -type json" "${all[@]}"
		;;
	hey)
		record hey 'hey -n 200 -c 2 http://$ADDR/' "${all[@]}"
		record hey-few 'hey -n 20 -c 2 http://$ADDR/' clean
		;;
	oha)
		record oha 'oha -n 200 -c 2 http://$ADDR/' "${all[@]}" slow
		record oha-json 'oha -n 200 -c 2 --output-format json http://$ADDR/' "${all[@]}"
		record oha-timed 'oha -z 1s -c 2 --stats-success-breakdown http://$ADDR/' clean mixed
		;;
	ghz)
		call='ghz --insecure --proto server/ping.proto --call ping.Ping.Ping -c 2'
		record ghz "$call"' -n 200 $ADDR' "${all[@]}" slow
		record ghz-json "$call"' -n 40 -O json $ADDR' "${all[@]}"
		record ghz-timed "$call"' -z 1s $ADDR' clean
		;;
	*)
		echo "unknown tool $tool" >&2
		exit 2
		;;
	esac
done
