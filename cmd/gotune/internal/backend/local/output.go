package local

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"hash"
	"io"
	"os"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/gotune/gotune/cmd/gotune/internal/backend/sandbox"
	"github.com/gotune/gotune/cmd/gotune/internal/base/hint"
	"github.com/gotune/gotune/cmd/gotune/internal/inspect/gctrace"
	"github.com/gotune/gotune/cmd/gotune/internal/record/trial"
	"github.com/gotune/gotune/cmd/gotune/internal/record/work"
	"github.com/gotune/gotune/cmd/gotune/internal/target"
	"github.com/gotune/gotune/cmd/gotune/internal/target/metric"
)

var goOutOfMemory = regexp.MustCompile(`(?m)^(fatal error|runtime): (runtime: )?(out of memory|cannot allocate memory)`)

// An output passes what a run prints to the metrics, the check and the GC trace, in bounded memory.
// As a writer, it is the run's stdout.
type output struct {
	io.Writer
	outTail, errTail target.Tail
	metrics          *metric.Scanner
	work             work.Recorder
	// A wrapper may send a crash report to either stream.
	outCrash, errCrash crashWatcher
	// stderrBytes counts all that came on stderr, with the trace.
	stderrBytes byteCounter
	stdoutBytes byteCounter
	// errLines counts the lines of stderr, without the trace.
	errLines lineCounter
	// These are nil unless the spec asks for them.
	trace *gctrace.Collector
	hash  hash.Hash
	spool *spool
	// printed is filled only if a metric needs more of stdout than the scanner keeps.
	printed metric.Printed
}

func newOutput(spec trial.Spec) (*output, error) {
	o := &output{}
	var err error
	if o.metrics, err = metric.NewScanner(spec.Target.Metrics); err != nil {
		return nil, hint.Usage(err)
	}
	writers := []io.Writer{&o.outTail, o.metrics, &o.work, &o.outCrash, &o.stdoutBytes}
	if slices.ContainsFunc(spec.Target.Metrics, metric.NeedsStdout) {
		writers = append(writers, &o.printed)
	}
	if spec.Trace {
		o.trace = gctrace.NewCollector(io.MultiWriter(&o.errTail, &o.errLines))
	}
	if spec.Target.SameOutput {
		o.hash = sha256.New()
		writers = append(writers, o.hash)
	}
	if spec.Target.Check != "" {
		if o.spool, err = newSpool(); err != nil {
			return nil, err
		}
		writers = append(writers, o.spool)
	}
	o.Writer = io.MultiWriter(writers...)
	return o, nil
}

func (o *output) stderr() io.Writer {
	if o.trace != nil {
		return io.MultiWriter(o.trace, &o.stderrBytes, &o.errCrash)
	}
	return io.MultiWriter(&o.errTail, &o.errLines, &o.stderrBytes, &o.errCrash)
}

type byteCounter int64

func (c *byteCounter) Write(p []byte) (int, error) {
	*c += byteCounter(len(p))
	return len(p), nil
}

type lineCounter int64

func (c *lineCounter) Write(p []byte) (int, error) {
	*c += lineCounter(bytes.Count(p, []byte{'\n'}))
	return len(p), nil
}

// lastKey matches the name at the end of a JSON path.
var lastKey = regexp.MustCompile(`(?:\["([^"]+)"\]|([^.\[\]"]+))$`)

// printedBy summarizes the output of a run.
func (o *output) printedBy(spec trial.Spec, status int, written sandbox.Writes) *work.Output {
	expected := work.Expected{Settings: spec.Settings, Now: time.Now()}
	for _, m := range spec.Target.Metrics {
		text := m.Pattern
		if key := lastKey.FindStringSubmatch(m.JSON); key != nil {
			text = `"` + regexp.QuoteMeta(key[1]+key[2]) + `"\s*:\s*"?([^\s,"}]+)`
		}
		if pattern, err := regexp.Compile("(?m)" + text); text != "" && err == nil {
			expected.Metrics = append(expected.Metrics, pattern)
		}
		expected.AnyNumber = expected.AnyNumber || text == "" && m.File == "" && m.Command == ""
	}
	printed := o.work.Output(expected, o.errTail.String())
	printed.Written = max(written.All-printed.Bytes-int64(o.stderrBytes), 0)
	printed.Saved = min(printed.Written, written.Disk)
	if status != 0 {
		printed.Findings = int64(o.errLines)
	}
	return printed
}

func (o *output) summary() *gctrace.Summary {
	if o.trace == nil {
		return nil
	}
	return o.trace.Summary()
}

func (o *output) digest() string {
	if o.hash == nil {
		return ""
	}
	return hex.EncodeToString(o.hash.Sum(nil))
}

// lastLines returns the end of stdout and then that of stderr. Where stderr has something to say,
// stdout is most likely data, and gets only a few lines.
func (o *output) lastLines() string {
	const besideStderr = 5
	stdout, stderr := o.outTail.String(), o.errTail.String()
	if stdout == "" || stderr == "" {
		return stdout + stderr
	}
	lines := strings.Split(stdout, "\n")
	return strings.Join(append(lines[max(len(lines)-besideStderr, 0):], stderr), "\n")
}

func (o *output) close() {
	if o.spool != nil {
		o.spool.file.Close()
	}
}

// maxSpool keeps a program that prints without end from filling the disk.
const maxSpool = 4 << 30

// A spool holds stdout for the check, which must not run while the program is being timed.
type spool struct {
	file *os.File
	size int64
	err  error
}

func newSpool() (*spool, error) {
	file, err := os.CreateTemp("", "gotune-output-")
	if err != nil {
		return nil, hint.With(fmt.Errorf("cannot keep the output for the check: %w", err),
			"set TMPDIR to a folder that you can write to")
	}
	// With no name, the file goes when gotune does, however that happens.
	return &spool{file: file}, os.Remove(file.Name())
}

// Write never fails, so that the other readers of stdout get all of it.
func (s *spool) Write(p []byte) (int, error) {
	s.size += int64(len(p))
	if s.size <= maxSpool && s.err == nil {
		_, s.err = s.file.Write(p)
	}
	return len(p), nil
}
