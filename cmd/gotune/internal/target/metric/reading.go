package metric

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/gotune/gotune/cmd/gotune/internal/base/textfile"
	"github.com/gotune/gotune/cmd/gotune/internal/record/space"
	"github.com/gotune/gotune/cmd/gotune/internal/record/trial"
)

// maxReport is the largest file that a metric is read from, and how much of an output's end is kept
// for one.
const maxReport = 16 << 20

// ErrInvalid is a program's own word that a sample is void.
var ErrInvalid = errors.New("the program marked the sample invalid")

// A NotFoundError says that a metric is not in the text that it is read from.
type NotFoundError struct {
	error
	// OnStdout says that this text is the program's stdout.
	OnStdout bool
}

// A source says where a text came from, in words for a message.
type source string

const onStdout source = "on stdout"

func (s source) notFound(format string, args ...any) error {
	return &NotFoundError{fmt.Errorf(format, args...), s == onStdout}
}

// isScanned reports whether m is for a [Scanner]. Any other metric is for a [Reading].
func isScanned(m trial.Metric) bool { return m.Pattern != "" && m.File == "" && m.Command == "" }

// NeedsStdout reports whether m's [Reading] must be given stdout, or m is one that [FillReported]
// finds there.
func NeedsStdout(m trial.Metric) bool { return m.Pattern == "" && m.File == "" && m.Command == "" }

// Printed keeps the end of an output. The zero value is ready for use.
type Printed struct{ text []byte }

// Write never fails.
func (p *Printed) Write(more []byte) (int, error) {
	p.text = append(p.text, more...)
	if len(p.text) > 2*maxReport {
		p.text = append(p.text[:0], p.text[len(p.text)-maxReport:]...)
	}
	return len(more), nil
}

// Bytes returns what is kept.
func (p *Printed) Bytes() []byte { return p.text }

// A Reading follows one metric through a run.
type Reading struct {
	trial.Metric
	// Printed must be given the stdout of the metric's command.
	Printed Printed
	history *History
	// files are the metric's File, or all that its Command names.
	files []snapshot
	// oldText is what File held before the run.
	oldText string
}

// BeginReadings notes what earlier runs left behind. Call it just before the program starts.
func (h *History) BeginReadings(t trial.Target) (readings []*Reading) {
	for _, m := range t.Metrics {
		if isScanned(m) || m.IsReported() {
			continue
		}
		r := &Reading{Metric: m, history: h}
		for _, path := range namedPaths(m.Command, t.LineDir()) {
			r.files = append(r.files, newSnapshot(path))
		}
		if m.File != "" {
			file := newSnapshot(trial.InDir(t.Dir, m.File))
			r.files = []snapshot{file}
			if file.before != nil {
				r.oldText, _ = readText(file.path) // what cannot be read now is not taken for a log
			}
		}
		readings = append(readings, r)
	}
	return readings
}

// Fill puts the metric into result, as [Scanner.Fill] does.
func (r *Reading) Fill(result *trial.Result, stdout *Printed) error {
	delete(result.Metrics, r.Name)
	text, where, err := r.text(stdout)
	if err != nil {
		return fmt.Errorf("the metric %s cannot be read: %w", r.Name, err)
	}
	text = strings.TrimSpace(text)
	last := text[strings.LastIndexByte(text, '\n')+1:]
	switch {
	case isInvalid(text):
	case r.Pattern != "":
		scanner, err := NewScanner([]trial.Metric{{Name: r.Name, Pattern: r.Pattern, Unit: r.Unit}})
		if err != nil {
			return err
		}
		_, _ = scanner.Write([]byte(text)) // it never fails
		return scanner.fill(result, where)
	case r.JSON != "":
		if last, err = findJSON(text, r.JSON); err != nil {
			return where.notFound("the metric %s cannot be found %s: %w", r.Name, where, err)
		}
	case text == "":
		return where.notFound("the metric %s never appeared: there is nothing %s", r.Name, where)
	case strings.HasPrefix(text, "{") && strings.HasSuffix(text, "}"):
		return where.notFound("the metric %s needs a json path, since there is JSON %s", r.Name, where)
	}
	return storeMetric(result, r.Name, cmp.Or(r.Unit, labelUnit(r.Name, r.JSON)), last)
}

// text returns what the metric is to be found in, and words for where that is.
func (r *Reading) text(stdout *Printed) (text string, where source, err error) {
	if err := r.history.checkFresh(r); err != nil {
		return "", "", err
	}
	switch {
	case r.Command != "":
		text, err = decode(r.Printed.Bytes())
		return text, "in its command's output", err
	case r.File == "":
		text, err = decode(stdout.Bytes())
		return text, onStdout, err
	}
	path := r.files[0].path
	text, err = readText(path)
	// Of a log that the run appended to, only the new lines count.
	added, appended := strings.CutPrefix(text, r.oldText)
	if appended && added != "" && strings.HasSuffix(r.oldText, "\n") {
		text = added
	}
	return text, source("in " + path), err
}

func readText(path string) (string, error) {
	data, err := textfile.Bytes(path, maxReport)
	if err != nil {
		return "", err
	}
	return decode(data)
}

// decode is [textfile.Decode] for a program's output, which may hold any bytes around a number.
// It refuses only UTF-16 with no mark, in which a pattern would find single digits.
func decode(data []byte) (string, error) {
	text, err := textfile.Decode(data)
	switch {
	case errors.Is(err, textfile.ErrNoByteOrderMark):
		return "", fmt.Errorf("%w; have the program write UTF-8", textfile.ErrNoByteOrderMark)
	case err != nil:
		return strings.ReplaceAll(string(data), "\r", "\n"), nil
	}
	return text, nil
}

// joinedDigits is how a number begins that has a mark for thousands, or a comma for decimals.
var joinedDigits = regexp.MustCompile(`^[+-]?[\d.]+[,_'’: \x{a0}\x{202f}\x{2009}]\d`)

func isInvalid(text string) bool { return strings.EqualFold(text, "invalid") }

// storeMetric puts a metric's value into r, or takes the metric out if text is no finite number.
// If text has no unit, it is in givenUnit.
func storeMetric(r *trial.Result, name, givenUnit, text string) error {
	delete(r.Metrics, name)
	bare := strings.Trim(strings.TrimSpace(string(WithoutColor([]byte(text)))), `"'`)
	if _, err := strconv.ParseFloat(bare, 64); err == nil {
		bare += givenUnit
	}
	value, unit, err := trial.UnitOf(name).Parse(withShortUnit(bare))
	switch {
	case isInvalid(bare):
		return fmt.Errorf("%w: the metric %s was %q", ErrInvalid, name, bare)
	case err != nil && joinedDigits.MatchString(bare):
		return fmt.Errorf("the metric %s was %.60q, which is ambiguous: have the program print a plain number, "+
			"or if these are two numbers, write what parts them into the pattern, next to its group", name, bare)
	case err != nil && len(bare) < 60 && errors.Is(err, space.ErrAmbiguous):
		return fmt.Errorf("the metric %s was %q, which is not %s: %w", name, text,
			kindOfValue(trial.UnitOf(name)), err)
	case err != nil:
		return fmt.Errorf("the metric %s was %.60q, which is not %s", name, text,
			kindOfValue(trial.UnitOf(name)))
	}
	r.Metrics[name] = value
	if unit != trial.UnitOf(name) {
		if r.Units == nil {
			r.Units = map[string]space.Unit{}
		}
		r.Units[name] = unit
	}
	return nil
}

func kindOfValue(u space.Unit) string {
	switch u {
	case space.Seconds:
		return "a duration"
	case space.Bytes:
		return "a size"
	}
	return "a finite number"
}
