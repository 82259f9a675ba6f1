package rank

import (
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/gotune/gotune/cmd/gotune/internal/record"
	"github.com/gotune/gotune/cmd/gotune/internal/record/space"
	"github.com/gotune/gotune/cmd/gotune/internal/record/trial"
	"github.com/gotune/gotune/cmd/gotune/internal/view/report"
)

// A setting is one part of one experiment's set-up.
type setting struct {
	// path is its place in the JSON of a [setup], such as target.service.url.
	path, name string
	// text is the value for people, and exact the one that is compared.
	text, exact string
}

// A setup is what two experiments have in common if they are repeats of each other.
type setup struct {
	record.Plan
	PipedInput string        `json:"piped_input"`
	Program    trial.Program `json:"program"`
	// Images holds the hash of the program in each image of a sweep.
	Images      map[string]string `json:"image_programs"`
	Host        string            `json:"host"`
	Machine     string            `json:"machine"`
	Environment space.Settings    `json:"environment"`
	Gotune      string            `json:"gotune"`
}

// setupOf returns e's set-up without what gotune draws, measures or puts in a temporary folder.
func setupOf(e *record.Experiment) setup {
	s := setup{
		Plan: e.Plan, PipedInput: e.PipedInput, Images: e.ImagePrograms,
		Program: trial.Program{Hash: e.Program.Hash, GoVersion: e.Program.GoVersion},
		Host:    e.Host.Name, Machine: e.Host.Describe(), Environment: e.Host.Runtime, Gotune: e.Gotune,
	}
	s.Seed, s.Settles, s.Each = 0, false, s.Each.Clone()
	for _, t := range s.Targets() {
		uncalibrate(t)
	}
	if s.Comparison != nil {
		c := *s.Comparison
		c.Cases, c.Old.Builds, c.New.Builds = nil, nil, nil
		s.Comparison, s.Program.Hash = &c, ""
	}
	if s.Sweep != nil {
		sweep := *s.Sweep
		sweep.Cells, sweep.Toolchains = slices.Clone(sweep.Cells), slices.Clone(sweep.Toolchains)
		for i := range sweep.Cells {
			sweep.Cells[i].Seconds = 0
		}
		for i := range sweep.Toolchains {
			sweep.Toolchains[i].Binary = ""
		}
		s.Sweep = &sweep
	}
	return s
}

// uncalibrate clears what gotune found out about a target before the first run.
func uncalibrate(t *trial.Target) {
	if t.Benchmark != nil {
		b := *t.Benchmark
		b.Cases = slices.Clone(b.Cases)
		for i := range b.Cases {
			b.Cases[i].Iterations = 0
		}
		t.Benchmark, t.Command = &b, nil
	}
	if t.Service != nil && t.Service.Saturation > 0 {
		service := *t.Service
		service.Rate, service.Saturation = 0, 0
		t.Service = &service
	}
}

// hasFoundRate reports whether e is of a service whose rate gotune measured, for want of a given one.
func hasFoundRate(e *record.Experiment) bool {
	return e.Plan.Target.Service != nil && e.Plan.Target.Service.Saturation > 0
}

// settingsOf lists e's set-up, and then the circumstances that are shown but not compared.
func settingsOf(e *record.Experiment) []setting {
	all := flatten("", reflect.ValueOf(setupOf(e)))
	show := func(name, text string) { all = append(all, setting{path: name, name: name, text: text}) }
	if hasFoundRate(e) {
		show("Rate that was found", fmt.Sprintf("%.6g requests a second", e.Plan.Target.Service.Rate))
	}
	show("Seed", fmt.Sprint(e.Plan.Seed))
	for _, f := range report.Facts(e) {
		if f.Incidental {
			show(f.Name, f.Value)
		}
	}
	return all
}

// flatten returns the settings in v that are set. Knobs and metrics are one each, under their names.
func flatten(path string, v reflect.Value) (all []setting) {
	if v.IsZero() || (v.Kind() == reflect.Slice || v.Kind() == reflect.Map) && v.Len() == 0 {
		return nil
	}
	switch value := v.Interface().(type) {
	case space.Space:
		for _, k := range value {
			all = append(all, newSetting(path+"."+k.Name, "Knob "+k.Name, k))
		}
		return all
	case *record.Each:
		s := newSetting(path, "Inputs", value)
		s.text = value.Name + "=" + strings.Join(value.Values(), ",")
		return []setting{s}
	case []trial.Metric:
		for _, m := range value {
			all = append(all, newSetting(path+"."+m.Name, "Metric "+m.Name, m))
		}
		return all
	}
	v = reflect.Indirect(v)
	if v.Kind() != reflect.Struct || path == "objective" {
		s := newSetting(path, nameOf(path), v.Interface())
		s.text = describeAt(path, v.Interface())
		return []setting{s}
	}
	for i := range v.NumField() {
		if key, stored := jsonKey(v.Type().Field(i)); stored {
			all = append(all, flatten(strings.Trim(path+"."+key, "."), v.Field(i))...)
		}
	}
	return all
}

func newSetting(path, name string, value any) setting {
	exact, _ := json.Marshal(value) // it has been through the store's JSON
	return setting{path: path, name: name, text: describe(value), exact: string(exact)}
}

// jsonKey returns a field's key, which is empty for an embedded one, and whether it is stored at all.
func jsonKey(f reflect.StructField) (key string, stored bool) {
	key, _, _ = strings.Cut(f.Tag.Get("json"), ",")
	if key == "" && !f.Anonymous {
		key = f.Name
	}
	return key, f.IsExported() && key != "-"
}
