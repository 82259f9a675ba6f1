package cli

import (
	"cmp"

	"github.com/spf13/cobra"

	"github.com/gotune/gotune/cmd/gotune/internal/base/hint"
	"github.com/gotune/gotune/cmd/gotune/internal/study/tune"
)

func init() { register(newTune) }

func newTune() *cobra.Command {
	var flags planFlags
	var start startFlags
	cmd := &cobra.Command{
		Use:   "tune [flags] -- COMMAND...\n  gotune tune [flags] --bench REGEX [PACKAGE]\n  gotune tune [flags] --url URL -- SERVER...\n  gotune tune [flags] -f FILE [-- COMMAND...]",
		Short: "Search for the best settings, confirm the gain, and recommend them",
		Long: `Tune runs a command, a Go benchmark or a server as you have it, searches for
better settings, and then judges its pick on fresh pairs of runs. The answer is a
gain with its 95% interval and its cost in memory, or to keep what you have.

With no --knob it tunes GOGC and GOMAXPROCS, and GOMEMLIMIT where a memory limit
is known. Peak RSS stays within twice the baseline's (or 256 MiB more, if that is
larger) and within 85% of a known limit, unless --require bounds rss. By prediction,
it does so on ten times the input too (--growth).

With --url the command is a server, which is started afresh and loaded for each
run. The CPU for each request is lowered, while p99 stays within 10% of the
baseline's and errors get no worse. Its metrics are cpu/request, p50, p90, p99,
p99.9, throughput, errors, rss, throttled and collections.`,
		Example: `  # A command, and a benchmark
  gotune tune -- gojq -f query.jq big.json
  gotune tune --bench 'BenchmarkParse$' go/parser
  gotune tune --bench . -tags integration ./parser

  # In the container that it will run in, within two minutes
  gotune tune --cpus 1.5 --memory 512Mi --budget 2m -- ./indexer data/

  # Your own knobs, and a number that the program prints
  gotune tune --knob WORKERS=1..32:log --knob BUF=4KiB,64KiB,1MiB \
      --baseline BUF=64KiB --metric 'rate=(\d+) rows/s' --maximize rate \
      -- ./load --buffer {BUF}

  # The least memory that costs at most 20% in time, on an input that will not grow
  gotune tune --minimize rss --require 'time<=1.2x' --growth 1 -- ./report

  # A server at its usual traffic, and then the cheapest container for it
  gotune tune --url 'http://127.0.0.1:{port}/q' --rate 700 --cpus 1 --memory 512Mi \
      -- ./server -addr '127.0.0.1:{port}'
  gotune tune --url http://127.0.0.1:8080/q --rate 700 --require 'p99<=20ms' \
      --knob limits.cpus=0.5,1,2 --knob limits.memory=128Mi,256Mi,512Mi -- ./server

  # On a cluster, eight pods at a time
  gotune tune --kube --image registry.example.com/indexer:1.4 --parallel 8 \
      --cpus 2 --memory 1Gi -- /indexer /data

  # From gotune.yaml (see 'gotune init'), or from a file of Optimizer Studio's
  gotune tune --dry-run
  gotune tune -f knobs.yaml -- ./workload.sh`,
		DisableFlagsInUseLine: true,
		RunE: func(cmd *cobra.Command, args []string) error {
			d, err := flags.draft(cmd, args)
			if err != nil {
				return hint.Usage(err)
			}
			if err := cmp.Or(fitKube(d), tune.Validate(d.Plan)); err != nil {
				return err
			}
			return start.start(cmd, args, d)
		},
	}
	flags.add(cmd)
	start.add(cmd)
	cmd.SetFlagErrorFunc(explainUnknownFlag)
	return cmd
}
