package source

import (
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/google/pprof/profile"

	"github.com/gotune/gotune/cmd/gotune/internal/advise/remote"
	"github.com/gotune/gotune/cmd/gotune/internal/base/hint"
	"github.com/gotune/gotune/cmd/gotune/internal/base/textfile"
	"github.com/gotune/gotune/cmd/gotune/internal/record/advice"
	"github.com/gotune/gotune/cmd/gotune/internal/record/space"
)

const (
	// maxProfile bounds a profile, packed or not. Most have under a MiB.
	maxProfile = 64 * space.MiB
	// profileTimeout allows for a URL that asks for several minutes.
	profileTimeout = 10 * time.Minute

	takeProfile = "take one under load, from /debug/pprof/profile?seconds=30"
)

// perCycle begins the names of the runtime's functions whose work is done once for each cycle:
// marking, its start and end, and the write barriers meanwhile. Sweeping is left out, since its work
// follows what is allocated, however seldom that is collected.
var perCycle = []string{
	"runtime.gcBgMarkWorker", "runtime.gcAssistAlloc", "runtime.gcDrain", "runtime.gcStart", "runtime.gcMark",
	"runtime.wbBufFlush", "runtime.gcWriteBarrier", "gcWriteBarrier", "runtime._GC",
}

// ReadProfile reads a saved CPU profile.
func ReadProfile(path string) (*advice.Profile, error) {
	data, err := textfile.Bytes(path, maxProfile)
	if err != nil {
		return nil, hint.With(err, takeProfile)
	}
	return parseProfile(path, data)
}

// FetchProfile has a program take a CPU profile.
func FetchProfile(ctx context.Context, server *remote.Server) (*advice.Profile, error) {
	data, err := get(ctx, server, remote.Request{MaxBytes: maxProfile, Timeout: profileTimeout})
	if err != nil {
		return nil, err
	}
	return parseProfile(server.Address(), data)
}

func parseProfile(name string, data []byte) (*advice.Profile, error) {
	sum, err := sumProfile(data)
	if err != nil {
		return nil, hint.With(fmt.Errorf("%s: %w", name, err), takeProfile)
	}
	return sum, nil
}

func sumProfile(data []byte) (*advice.Profile, error) {
	// The library would unpack it without a bound.
	if packed, err := gzip.NewReader(bytes.NewReader(data)); err == nil {
		if data, err = io.ReadAll(io.LimitReader(packed, maxProfile)); err != nil {
			return nil, errors.New("the profile is cut off or damaged")
		}
	}
	p, err := profile.ParseUncompressed(data)
	if err != nil || p.CheckValid() != nil {
		return nil, errors.New("this is not a whole profile in pprof's format")
	}
	column := slices.IndexFunc(p.SampleType, func(t *profile.ValueType) bool { return t.Type == "cpu" && t.Unit == "nanoseconds" })
	if column < 0 || p.Period <= 0 {
		return nil, errors.New("this is a profile, but not of the CPU")
	}
	isGo := slices.ContainsFunc(p.Function, func(f *profile.Function) bool { return strings.HasPrefix(f.Name, "runtime.") })
	if !isGo && len(p.Sample) > 0 {
		return nil, errors.New("the profile names no function of Go's runtime")
	}
	sum := &advice.Profile{Seconds: float64(p.DurationNanos) / 1e9}
	for _, s := range p.Sample {
		seconds := max(float64(s.Value[column])/1e9, 0)
		sum.CPU += seconds
		if slices.ContainsFunc(s.Location, inCollector) {
			sum.Collector += seconds
		}
	}
	sum.Samples = int64(sum.CPU*1e9/float64(p.Period) + 0.5)
	return sum, nil
}

func inCollector(at *profile.Location) bool {
	return slices.ContainsFunc(at.Line, func(line profile.Line) bool {
		return line.Function != nil && slices.ContainsFunc(perCycle, func(prefix string) bool { return strings.HasPrefix(line.Function.Name, prefix) })
	})
}
