package browser

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
)

// sound checks what must hold of any page.
func (b tab) sound() {
	b.t.Helper()
	b.expect(`$("main").textContent.match(/NaN|[+-]Inf\b|%!|ZgotmplZ|<nil>|0xc0/)`, "^null$")
	b.readable()
	for _, width := range []int64{1280, 1000, 700} { // the verdict's table does not scroll sideways
		b.do(chromedp.EmulateViewport(width, 900))
		b.expect(`$$("#verdict:not(:has(.stacked)) .scroll").some((e) => e.scrollWidth > e.clientWidth)`, "^false$")
	}
	b.fitsAPhone()
}

// offersExports checks the open page's deployments against what the command writes and says.
func (b tab) offersExports(u user, id string) {
	b.t.Helper()
	exactly := func(text string) string { return "^" + regexp.QuoteMeta(text) + "$" }
	for format := range strings.FieldsSeq("env dockerfile compose kubernetes systemd profile go") {
		var text, said strings.Builder
		cmd := u.command("export", id, "--format", format)
		cmd.Stdout, cmd.Stderr = &text, &said
		failure, fold := cmd.Run(), "#export-"+format
		b.press(fold+" summary", " ")
		if failure != nil {
			b.shows(fold, "cannot be written")
			continue
		}
		b.expect(fmt.Sprintf(`$$("%s .notes").map((e) => e.textContent + "\n").join("")`, fold), exactly(said.String()))
		if text.Len() == 0 {
			b.shows(fold, "nothing to copy")
			continue
		}
		b.expect(fmt.Sprintf(`$("%s .command code").textContent`, fold), exactly(text.String()))
		if got := b.download(fold + " a[download]"); got != text.String() {
			b.t.Errorf("%s downloads as %q, want %q", format, got, &text)
		}
		b.press(fold+" .copy", " ")
		b.expect(fmt.Sprintf(`$("%s .copy").innerText`, fold), "^(Copied|Selected)$")
	}
}

// A released gotune stored a service, a benchmark, sweeps, and experiments under a quota on a cluster.
func TestStoredKinds(t *testing.T) {
	u := newUser(t, "")
	const archive = "../../cmd/gotune/internal/cli/testdata/544eae3/written.tar.gz"
	check(t, exec.Command("tar", "-xz", "--no-same-owner", "--strip-components=1", "-C", u.home, "-f", archive, ".gotune/gotune.db").Run())
	ids := map[string]string{}
	for _, e := range u.list() {
		ids[e.Project] = e.ID
	}
	b, origin := u.browse()
	for project, want := range map[string]string{
		"service": "50 requests a second", "benchmark": "BenchmarkWork/small", "cluster": "app:1", "cluster-sweep": "app:1", "gate": "^Passed",
	} {
		b.do(chromedp.Navigate(origin + "/e/" + ids[project]))
		b.shows("main", want)
		if project == "benchmark" || project == "cluster" {
			b.offersExports(u, ids[project])
		} else {
			b.expect(`$("#exports")`, "^null$")
		}
		b.sound()
		b.compare(origin, ids["command"], ids[project])
		b.shows("#ranking", "cannot be ranked")
		b.sound()
	}
	b.compare(origin, ids["command"], ids["cluster"])
	b.expect(differing, "CPU limit,Memory limit,.*Kube image")
}

// Each of these is built in a temporary folder, calibrated or put under limits, which must not tell a repeat from the first.
func TestRepeatsAreSetUpAlike(t *testing.T) {
	u := newUser(t, "")
	for name, text := range map[string]string{
		"go.mod":       "module example.com/work\n\ngo 1.24\n",
		"work_test.go": "package work\n\nimport \"testing\"\n\nfunc BenchmarkWork(b *testing.B) {\n\tfor b.Loop() {\n\t}\n}\n",
	} {
		check(t, os.WriteFile(filepath.Join(u.home, name), []byte(text), 0o666))
	}
	b, origin := u.browse()
	for _, c := range []struct{ line, ranking string }{
		{"tune --bench Work --benchtime 10ms --knob GOGC=400 --runs 3 --confirm 0", "cannot be ranked|Neither"},
		{"tune --build cp\t/bin/true\t{binary} --knob GOGC=400 --runs 3 --confirm 0 -- {binary}", "cannot be ranked|Neither"},
		{"tune --cpus 1 --memory 256Mi --enforce watch --knob GOGC=400 --runs 3 --confirm 0 -- true", "cannot be ranked|Neither"},
		{"lab scheduler --quick --runs 1", "A lab study"},
	} {
		args := strings.Split(c.line, " ")
		first, second := u.experiment(args...), u.experiment(args...)
		b.compare(origin, first, second)
		b.expect(differing, "^$")
		b.shows("#alike", "set up alike")
		b.shows("#ranking", c.ranking)
		b.sound()

		b.do(chromedp.Navigate(origin + "/e/" + second))
		b.sound()
		var exported struct{ ID string }
		check(t, json.Unmarshal(u.run("export", second, "--format", "json"), &exported))
		if exported.ID != second || len(u.run("export", second, "--format", "csv")) == 0 {
			t.Errorf("%s is not exported", c.line)
		}
	}
}

func TestAKnobThatIsAnArgumentIsExportedWithANote(t *testing.T) {
	u := newUser(t, "")
	id := u.experiment("tune", "--knob", "N=4", "--baseline", "N=1", "--runs", "4", "--metric", `v=(\d+)`, "--maximize", "v", "--", "echo", "{N}")
	u.run("report", id, "-o", "report.html")
	b := newTab(t)
	b.do(chromedp.Navigate("file://" + filepath.Join(u.home, "report.html")))
	b.offersExports(u, id)
	b.shows("#export-env", "N=4")
}

// The load reports a score that the server's knob sets, so the verdicts do not depend on timing.
func TestServicesAreExportedAndRanked(t *testing.T) {
	u := newUser(t, "")
	tune := func(values string) string {
		flags := strings.Fields("tune --url http://127.0.0.1:{port}/ --warmup-time 0 --baseline N=1 --runs 4 --confirm 6 --maximize v --knob " + values)
		return u.experiment(append(flags, "--load", "cat score", "--metric", `v=(\d+)`,
			"--", "sh", "-c", `echo $N >score; exec "$0"`, filepath.Join(bin, "server"))...)
	}
	first, second := tune("N=2"), tune("N=4")
	b, origin := u.browse()
	b.do(chromedp.Navigate(origin + "/e/" + second))
	b.shows("#summary", `^Improved: N=4 changes v by \+300%`)
	b.offersExports(u, second)
	b.sound()
	b.compare(origin, first, second)
	b.shows("#ranking", "^"+second+" has the better answer")
	b.sound()
}
