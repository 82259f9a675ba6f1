package cli

import (
	"errors"
	"time"

	"github.com/spf13/cobra"

	"github.com/gotune/gotune/cmd/gotune/internal/advise"
	"github.com/gotune/gotune/cmd/gotune/internal/base/hint"
	"github.com/gotune/gotune/cmd/gotune/internal/config"
	"github.com/gotune/gotune/cmd/gotune/internal/record/advice"
	"github.com/gotune/gotune/cmd/gotune/internal/view/term"
)

func init() { register(newAdvise) }

// adviseFlags holds the flags of "gotune advise".
type adviseFlags struct {
	process processFlags
	fleet   fleetFlags
	access  accessFlags
	verify  string
	growth  string
	asJSON  bool
	// project is what the advice is stored under.
	project string
}

func newAdvise() *cobra.Command {
	var f adviseFlags
	cmd := &cobra.Command{
		Use:   "advise URL|FILE",
		Short: "Predict what to set, from the metrics of a program in production",
		Long: `Advise reads what a running Go program tells of itself, and says what is wrong
and what to set: GOGC, GOMEMLIMIT, GOMAXPROCS and the container's memory. It
predicts the CPU time and the peak RSS under those. It only reads.

A URL is that of /metrics or /debug/vars, and is watched for a while. A FILE is a
saved answer of either, or a log with the lines of GODEBUG=gctrace=1; - is stdin.
Metrics do not tell the container's limits, so give --manifest, or --cpus and
--memory. With --prometheus it advises on a whole fleet, and finds the limits
there.

Where the data is too short, idle or incomplete, it gives no settings, and says
what to collect. To prove an answer, run the 'gotune tune' line that it prints.`,
		Example: `  gotune advise http://127.0.0.1:8080/metrics --for 1m --cpus 2 --memory 512Mi
  gotune advise scrape.txt
  gotune advise gctrace.log --memory 512Mi --cpu-used 400m --rss 180Mi
  gotune advise --prometheus http://127.0.0.1:9090 --selector 'namespace="shop"'
  gotune advise --verify last`,
		RunE: func(cmd *cobra.Command, args []string) error {
			if cmd.Flags().Changed("verify") {
				return f.runVerify(cmd, args)
			}
			if cmd.Flags().Changed("workload") {
				return hint.Usage(hint.With(errors.New("--workload is for --verify"), "choose what to advise on with --selector"))
			}
			server, err := dial(cmd, chosenServer(cmd))
			if err != nil {
				return err
			}
			r := &advice.Record{Created: time.Now().UTC(), Growth: advise.DefaultGrowth, Warnings: []string{}}
			if err := parseFlag("growth", f.growth, config.ParseGrowth, &r.Growth); err != nil {
				return hint.Usage(err)
			}
			if err := f.read(cmd, args, r); err != nil {
				return err
			}
			advise.Sort(r.Workloads)
			keepAdvice(cmd, r, f.project, server)
			return printAdvice(cmd, r, f.asJSON)
		},
	}
	f.process.add(cmd)
	f.fleet.add(cmd)
	f.access.add(cmd)
	f.addVerify(cmd)
	cmd.Flags().StringVar(&f.growth, "growth", "", "leave room for `N` times the peak live heap (default 1.5)")
	complete(cmd, "growth")
	cmd.Flags().StringVar(&f.project, "project", "", "file the advice under the project `NAME`")
	complete(cmd, "project")
	addServerFlag(cmd)
	addJSONFlag(cmd, &f.asJSON)
	return cmd
}

// read fills in r's source, workloads and warnings from whichever source the command line names.
func (f *adviseFlags) read(cmd *cobra.Command, args []string, r *advice.Record) error {
	if err := f.fleet.check(cmd, args); err != nil {
		return err
	}
	if f.fleet.address != "" {
		return f.fleet.advise(cmd, &f.access, &f.process.given, r)
	}
	return f.process.advise(cmd, args, &f.access, r)
}

func printAdvice(cmd *cobra.Command, r *advice.Record, asJSON bool) error {
	if asJSON {
		return writeJSON(cmd.OutOrStdout(), r)
	}
	return term.Open(cmd.OutOrStdout()).Advice(r)
}
