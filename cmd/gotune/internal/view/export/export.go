// Package export writes an experiment in the formats of other tools: its settings for deployment, and its runs for
// analysis. Each format quotes by its own rules, and refuses a value that it cannot write.
//
// [Find] a format by name, and call [Format.Write]. To add one, write its function and list it in [Formats].
package export

import (
	"bytes"
	"io"
	"strings"

	"github.com/gotune/gotune/cmd/gotune/internal/base/hint"
	"github.com/gotune/gotune/cmd/gotune/internal/base/shell"
	"github.com/gotune/gotune/cmd/gotune/internal/record"
	"github.com/gotune/gotune/cmd/gotune/internal/view/report"
)

// Options adjust an export. The zero value suits most.
type Options struct {
	// Name is the Compose service or the Kubernetes container. Empty means the program's name.
	Name string
	// Candidate exports the search's pick even if the verdict does not recommend it.
	Candidate bool
	// Workload names the one to deploy, of advice for several.
	Workload string
}

// A Format is one way to write an experiment.
type Format struct {
	Name, Description string
	// File is a fitting name for the output, and Type its media type.
	File, Type string

	// A format for deployment sets deploy, and one for analysis sets data.
	deploy func(*bytes.Buffer, *deployment) error
	data   func(*bytes.Buffer, *record.Experiment) (notes []string, err error)
}

// Formats lists them all.
func Formats() []Format {
	return []Format{
		{Name: "env", Description: "NAME=value lines for a shell or an env file", File: "gotune.env", Type: "text/plain", deploy: writeEnv},
		{Name: "dockerfile", Description: "ENV instructions", File: "gotune.dockerfile", Type: "text/plain", deploy: writeDockerfile},
		{Name: "compose", Description: "an override file with environment and limits", File: "compose.gotune.yaml", Type: "application/yaml", deploy: writeCompose},
		{Name: "kubernetes", Description: "a patch for kubectl or kustomize", File: "patch.yaml", Type: "application/yaml", deploy: writeKubernetes},
		{Name: "systemd", Description: "a drop-in with Environment and limits", File: systemdFile, Type: "text/plain", deploy: writeSystemd},
		{Name: "profile", Description: "the settings and their conditions, for the library or gotune run", File: "gotune.profile.json", Type: "application/json", deploy: writeProfile},
		{Name: "go", Description: "a source file that builds the collector's setting into a program", File: "tuned.go", Type: "text/plain", deploy: writeSource},
		{Name: "csv", Description: "a row for each run", File: "runs.csv", Type: "text/csv", data: writeCSV},
		{Name: "json", Description: "the report, the plan and every run", File: "experiment.json", Type: "application/json", data: writeJSON},
		{Name: "benchstat", Description: "the pairs as Go benchmark text", File: "bench.txt", Type: "text/plain", data: writeBenchmarks},
	}
}

// ForDeployment reports whether the format holds settings to deploy, and not runs to analyse.
func (f Format) ForDeployment() bool { return f.deploy != nil }

// Find returns the format of that name.
func Find(name string) (Format, error) {
	var names []string
	for _, f := range Formats() {
		if f.Name == name {
			return f, nil
		}
		names = append(names, f.Name)
	}
	return Format{}, hint.Usage(hint.With(hint.Unknown("format", name, names), "'gotune report' writes HTML and Markdown"))
}

// Write writes e whole or not at all. The notes are what the user should know beside the output.
func (f Format) Write(w io.Writer, e *record.Experiment, o Options) (notes []string, err error) {
	var out bytes.Buffer
	if r := e.Advice(); r != nil {
		notes, err = f.writeAdvice(&out, r, o)
	} else if f.data != nil {
		notes, err = f.data(&out, e)
	} else if err = refuseComparison(e); err == nil {
		d := newDeployment(e, o)
		if limits := record.DescribeLimits(d.limits.CPUs, d.limits.Memory); f.Name == "env" && limits != "" {
			d.note("These lines cannot hold the limits that the settings were proved under: %s.", limits)
		}
		if f.Name != "kubernetes" && len(d.unset) > 0 {
			d.note("Also take %s out of the environment, which this cannot do.", strings.Join(d.unset, " and "))
			d.settingNotes = append(d.settingNotes, d.notes[len(d.notes)-1])
		}
		err = f.deploy(&out, &d)
		notes = d.notes
	}
	if err != nil {
		return nil, err
	}
	_, err = out.WriteTo(w)
	return notes, err
}

func writeJSON(out *bytes.Buffer, e *record.Experiment) ([]string, error) {
	return nil, shell.WriteJSON(out, report.New(e).Data(e))
}
