package cli

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/gotune/gotune/cmd/gotune/internal/advise"
	"github.com/gotune/gotune/cmd/gotune/internal/advise/remote"
	"github.com/gotune/gotune/cmd/gotune/internal/advise/source"
	"github.com/gotune/gotune/cmd/gotune/internal/base/hint"
	"github.com/gotune/gotune/cmd/gotune/internal/record/advice"
	"github.com/gotune/gotune/cmd/gotune/internal/record/space"
)

// processFlags holds the flags that are about one process.
type processFlags struct {
	length, profile string
	given           givenFlags
}

const defaultWatch = time.Minute

func (f *processFlags) add(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVar(&f.length, "for", "", "watch the URL for `TIME`; 0 scrapes it once (default 1m)")
	flags.StringVar(&f.profile, "cpu-profile", "", "take the collector's CPU time from a CPU profile's `FILE` or URL")
	complete(cmd, "for")
	f.given.add(cmd)
}

// advise fills in r's source and workloads from an endpoint or a file.
func (f *processFlags) advise(cmd *cobra.Command, args []string, access *accessFlags, r *advice.Record) error {
	if len(args) != 1 {
		return hint.Usage(hint.With(fmt.Errorf("advise takes one URL or file, not %d", len(args)),
			"try: gotune advise http://127.0.0.1:8080/metrics"))
	}
	workloads, err := f.observe(cmd, args[0], access, r)
	for _, w := range workloads {
		r.Workloads = append(r.Workloads, advise.Workload(w.Name, w.Observed, r.Growth))
	}
	return err
}

// observe reads an endpoint or a file, and names each process after it. It sets r's source, and adds to its warnings.
func (f *processFlags) observe(cmd *cobra.Command, address string, access *accessFlags, r *advice.Record) ([]source.Process, error) {
	length := defaultWatch
	if err := parseFlag("for", f.length, space.ParseDuration, &length); err != nil {
		return nil, hint.Usage(err)
	}
	given, err := f.given.parse()
	if err != nil {
		return nil, hint.Usage(err)
	}
	var profile *advice.Profile
	if f.profile != "" && !isURL(f.profile) { // before the wait, in case it is a mistake
		if profile, err = source.ReadProfile(f.profile); err != nil {
			return nil, err
		}
	}

	var result source.Result
	name := filepath.Base(address)
	switch {
	case isURL(address):
		result, err = watchEndpoint(cmd, address, access, length, r)
		name = hostOf(address)
	case f.length != "":
		err = hint.Usage(hint.With(errors.New("--for is for a URL, and a file cannot be watched"), "leave it out, or begin the address with http://"))
	default:
		r.Source = advice.Source{Kind: advice.File, Address: address}
		if address == "-" {
			address, name = "/dev/stdin", "stdin"
		}
		result, err = source.ReadFile(address)
	}
	if err != nil {
		return nil, err
	}
	r.Warnings = append(r.Warnings, result.Warnings...)
	if len(result.Processes) > 1 && (f.profile != "" || f.given.cpuUsed != "" || f.given.rss != "") {
		return nil, hint.Usage(hint.With(fmt.Errorf("--cpu-profile, --cpu-used and --rss are of one process, but %s has %d", name, len(result.Processes)),
			"leave them out, or give the metrics of one"))
	}
	// A profile is taken after the watch, since taking it adds to the live heap.
	if isURL(f.profile) {
		if profile, err = fetchProfile(cmd, f.profile, address, access); err != nil {
			r.Warnings = append(r.Warnings, "The advice is without the CPU profile: "+hint.OneLine(err))
		}
	}

	for i := range result.Processes {
		p := &result.Processes[i]
		p.Name = strings.TrimSuffix(name+"/"+p.Name, "/")
		p.Observed.Profile = profile
		warnings, err := given.fillIn(&p.Observed)
		if err != nil {
			return nil, hint.Usage(err)
		}
		r.Warnings = append(r.Warnings, warnings...)
	}
	return result.Processes, nil
}

func isURL(text string) bool { return strings.Contains(text, "://") }

// hostOf returns a URL's host and port, or "" for what is no URL.
func hostOf(address string) string {
	if u, err := url.Parse(address); err == nil {
		return u.Host
	}
	return ""
}

// interruptible returns a context that Ctrl-C ends.
func interruptible(cmd *cobra.Command) (context.Context, context.CancelFunc) {
	return signal.NotifyContext(cmd.Context(), os.Interrupt, syscall.SIGTERM)
}

func watchEndpoint(cmd *cobra.Command, address string, access *accessFlags, length time.Duration, r *advice.Record) (source.Result, error) {
	server, err := access.open(cmd, address)
	if err != nil {
		return source.Result{}, err
	}
	r.Source = advice.Source{Kind: advice.Endpoint, Address: server.Address()}
	ctx, stop := interruptible(cmd)
	defer stop()
	meter := newMeter(cmd, stop)
	defer meter.Clear()
	return source.Watch(ctx, server, length, func(p source.Progress) {
		meter.Watching(server.Address(), p.Elapsed, length, p.Cycles)
	})
}

// fetchProfile sends the credentials of the metrics only to the host that those came from.
func fetchProfile(cmd *cobra.Command, address, metrics string, access *accessFlags) (*advice.Profile, error) {
	given, err := access.read()
	if err != nil {
		return nil, err
	}
	if isURL(metrics) && !sameOrigin(address, metrics) {
		given = remote.Access{CA: given.CA}
	} else if u, err := url.Parse(metrics); err == nil && u.User != nil {
		password, _ := u.User.Password()
		given.User = u.User.Username() + ":" + password
	}
	server, err := remote.New(address, given)
	if err != nil {
		return nil, err
	}
	ctx, stop := interruptible(cmd)
	defer stop()
	meter := newMeter(cmd, stop)
	defer meter.Clear()
	meter.Step("Waiting for the CPU profile from " + server.Address())
	return source.FetchProfile(ctx, server)
}

func sameOrigin(a, b string) bool {
	scheme, _, _ := strings.Cut(a, "://")
	return strings.HasPrefix(b, scheme+"://") && hostOf(a) == hostOf(b)
}
