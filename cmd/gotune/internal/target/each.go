package target

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gotune/gotune/cmd/gotune/internal/record"
	"github.com/gotune/gotune/cmd/gotune/internal/record/space"
	"github.com/gotune/gotune/cmd/gotune/internal/record/trial"
)

// PrepareEach is [Prepare] for several inputs. prepare gets one of them ready, with the options that it is given. The
// result is the first input's, with the warnings of all, and a copy of each that has the prepared targets.
func PrepareEach(each *record.Each, o Options, prepare func(input int, o Options) (*Prepared, error)) (*Prepared, *record.Each, error) {
	if each == nil {
		p, err := prepare(0, o)
		return p, nil, err
	}
	ready := each.Clone()
	var all []*Prepared
	for i := range each.Inputs {
		own := o
		own.setUpAlready = i > 0
		own.Progress = func(step string) { o.Tell(each.Label(i) + ": " + step) }
		p, err := prepare(i, own)
		if err != nil {
			if err = fmt.Errorf("%s: %w", each.Label(i), err); i > 0 {
				err = errors.Join(err, all[0].Close())
			}
			return nil, nil, err
		}
		all, ready.Inputs[i].Target = append(all, p), p.Target
	}
	if ready.Inputs[0].Size == 0 { // a resumed experiment keeps those that it was measured with
		measure(ready.Inputs)
	}

	first, requests := *all[0], sha256.New()
	first.Warnings = nil
	for i, p := range all {
		fmt.Fprintln(requests, p.Program.RequestsHash)
		for _, text := range p.Warnings {
			if slices.ContainsFunc(all, func(other *Prepared) bool { return !slices.Contains(other.Warnings, text) }) {
				first.Warn("%s: %s", each.Label(i), text)
			} else if i == 0 {
				first.Warn("%s", text)
			}
		}
	}
	if first.Program.RequestsHash != "" {
		first.Program.RequestsHash = fmt.Sprintf("%x", requests.Sum(nil))
	}
	return &first, ready, nil
}

// measure sets the inputs' sizes, if all are files with one extension, or none is a file and all are numbers.
func measure(inputs []record.Input) {
	sizes, sorts := make([]float64, len(inputs)), map[string]bool{}
	for i, in := range inputs {
		if info := fileOf(in, inputs[(i+1)%len(inputs)]); info != nil && info.Mode().IsRegular() {
			sizes[i], sorts["file"+filepath.Ext(info.Name())] = float64(info.Size()), true
		} else if n, unit, err := space.Number.Parse(in.Value); info == nil && err == nil {
			sizes[i], sorts["number in "+string(unit)] = n, true
		}
	}
	for i := 0; i < len(inputs) && len(sorts) == 1 && slices.Min(sizes) > 0; i++ {
		inputs[i].Size = sizes[i]
	}
}

// fileOf returns the file or folder that an input's run is given and another input's is not, or nil.
func fileOf(in, other record.Input) os.FileInfo {
	words := func(in record.Input) []string { return append([]string{in.Target.Stdin}, in.Target.Command...) }
	for _, word := range append(words(in), in.Value) {
		if slices.Contains(words(other), word) {
			continue
		}
		_, flagValue, _ := strings.Cut(word, "=")
		for _, name := range []string{word, flagValue} {
			if info, err := os.Stat(trial.InDir(in.Target.Dir, name)); name != "" && err == nil {
				return info
			}
		}
	}
	return nil
}
