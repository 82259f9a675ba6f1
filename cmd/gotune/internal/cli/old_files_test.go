//go:build unix

package cli_test

import (
	"database/sql"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/rogpeppe/go-internal/testscript"
	_ "modernc.org/sqlite"
)

func init() {
	scriptCommands["unpack-544eae3"] = unpackOldFiles
	scriptCommands["move-store-here"] = moveStoreHere
	scriptCommands["forget-edition"] = forgetEdition
	scriptCommands["json-includes"] = jsonIncludes
}

// oldWorkDir is where testdata/544eae3/make.sh ran its experiments.
const oldWorkDir = "/tmp/gotune-release"

// unpackOldFiles puts the store, exports and experiment files that commit 544eae3 wrote into $WORK. Each experiment's ID
// goes in a variable named after its project: $stopped_search for the project stopped-search.
func unpackOldFiles(ts *testscript.TestScript, _ bool, _ []string) {
	archive, err := filepath.Abs(filepath.Join("testdata", "544eae3", "written.tar.gz"))
	ts.Check(err)
	ts.Check(ts.Exec("tar", "-x", "-z", "--no-same-owner", "-f", archive))
	var entries []struct{ ID, Project string }
	ts.Check(json.Unmarshal([]byte(ts.ReadFile("exports/list.json")), &entries))
	for _, e := range entries {
		ts.Setenv(strings.ReplaceAll(e.Project, "-", "_"), e.ID)
	}
}

// moveStoreHere makes the unpacked experiments look as if they had begun in $WORK on this machine, which resume
// insists on. It edits only those values of the stored JSON, and keeps the old schema and every other field.
func moveStoreHere(ts *testscript.TestScript, _ bool, _ []string) {
	ts.Check(ts.Exec("sh", "-c", `export GOTUNE_HOME="$WORK/probe"
		gotune sweep --knob N=1,2 --runs 2 --warmup 0 -- true >/dev/null 2>&1 && gotune export last --format json`))
	var probe struct {
		Experiment struct{ Host json.RawMessage }
	}
	ts.Check(json.Unmarshal([]byte(ts.ReadFile("stdout")), &probe))

	db, err := sql.Open("sqlite", ts.MkAbs(".gotune/gotune.db"))
	ts.Check(err)
	defer db.Close()
	_, err = db.Exec(`UPDATE experiments SET header = json_set(replace(header, ?, ?), '$.host', json(?))
		WHERE header ->> '$.plan.kube' IS NULL`, oldWorkDir, ts.Getenv("WORK"), string(probe.Experiment.Host))
	ts.Check(err)
	_, err = db.Exec(`UPDATE experiments SET header = replace(header, ?, ?)`, oldWorkDir, ts.Getenv("WORK"))
	ts.Check(err)
}

// forgetEdition leaves each stored service with only the fields that commit 544eae3 gave its requests.
func forgetEdition(ts *testscript.TestScript, _ bool, _ []string) {
	db, err := sql.Open("sqlite", filepath.Join(ts.Getenv("GOTUNE_HOME"), "gotune.db"))
	ts.Check(err)
	defer db.Close()
	_, err = db.Exec(`UPDATE experiments
		SET header = json_remove(header, '$.plan.target.service.edition', '$.plan.target.service.body_dir',
			'$.program.requests_hash')`)
	ts.Check(err)
}

// jsonIncludes fails unless the JSON on stdout has every value of a file at the same place. It may have more fields,
// and longer arrays. Paths are written as in ".experiment.runs[].stage". A path after a minus is left out of the
// comparison, and a plain one is all that is compared: json-includes FILE [PATH] [-PATH...].
func jsonIncludes(ts *testscript.TestScript, _ bool, args []string) {
	text, err := os.ReadFile(ts.MkAbs(args[0]))
	ts.Check(err)
	var want, got any
	ts.Check(json.Unmarshal(text, &want))
	ts.Check(json.Unmarshal([]byte(ts.ReadFile("stdout")), &got))

	c := jsonComparison{}
	for _, path := range args[1:] {
		if skipped, ok := strings.CutPrefix(path, "-"); ok {
			c.skipped = append(c.skipped, skipped)
		} else {
			c.only = path
		}
	}
	c.compare("", want, got)
	if c.compared == 0 {
		ts.Fatalf("%s has nothing at %q", args[0], c.only)
	}
	if len(c.differences) > 0 {
		slices.Sort(c.differences)
		ts.Fatalf("stdout differs from %s:\n%s", args[0], strings.Join(slices.Compact(c.differences), "\n"))
	}
}

type jsonComparison struct {
	only        string
	skipped     []string
	compared    int
	differences []string
}

func (c *jsonComparison) compare(path string, want, got any) {
	if slices.Contains(c.skipped, path) {
		return
	}
	switch want := want.(type) {
	case map[string]any:
		fields, _ := got.(map[string]any)
		for name, value := range want {
			c.compare(path+"."+name, value, fields[name])
		}
	case []any:
		items, _ := got.([]any)
		for i, value := range want {
			var item any
			if i < len(items) {
				item = items[i]
			}
			c.compare(path+"[]", value, item)
		}
	default:
		if !strings.HasPrefix(path, c.only) {
			return
		}
		c.compared++
		if !sameValue(want, got) {
			c.differences = append(c.differences, fmt.Sprintf("%s was %#v, and is %#v", path, want, got))
		}
	}
}

// sameValue lets numbers differ in their last digits, as computed ones do between processor architectures.
func sameValue(want, got any) bool {
	x, isNumber := want.(float64)
	y, bothNumbers := got.(float64)
	if isNumber && bothNumbers {
		return max(x-y, y-x) <= 1e-9*max(x, -x)
	}
	return want == got
}
