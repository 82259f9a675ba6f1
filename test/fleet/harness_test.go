package fleet

import (
	"bytes"
	"encoding/json"
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/gotune/gotune/cmd/gotune/internal/record/advice"
	"github.com/gotune/gotune/cmd/gotune/internal/testkit/monitor"
)

var servers = flag.String("servers", "", "the `FOLDER` that holds prometheus and victoria-metrics")

// built is the folder of the programs that the tests run.
var built string

func TestMain(m *testing.M) {
	if flag.Parse(); *servers != "" {
		var err error
		if built, err = os.MkdirTemp("", "gotune-fleet"); err != nil {
			panic(err)
		}
		defer os.RemoveAll(built)
		if out, err := exec.Command("go", "build", "-o", built, "../../cmd/gotune", "./testdata/churn").CombinedOutput(); err != nil {
			panic(string(out))
		}
	}
	m.Run()
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// onBoth runs a test for each kind of server.
func onBoth(t *testing.T, test func(t *testing.T, kind string)) {
	if *servers == "" {
		t.Skip("needs -servers: see doc.go")
	}
	t.Parallel()
	for _, kind := range []string{monitor.Prometheus, monitor.VictoriaMetrics} {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			test(t, kind)
		})
	}
}

func start(t *testing.T, kind, config string, flags ...string) *monitor.Server {
	s, err := monitor.Start(filepath.Join(*servers, kind), t.TempDir(), config, flags...)
	must(t, err)
	t.Cleanup(s.Stop)
	return s
}

func fill(t *testing.T, s *monitor.Server, series []monitor.Series) {
	must(t, s.Write(series))
	must(t, s.Flush())
}

// A user runs gotune with a store of their own.
type user struct {
	*testing.T
	home string
}

func newUser(t *testing.T) user { return user{t, t.TempDir()} }

func (u user) try(args ...string) (stdout, stderr string, err error) {
	var out, said bytes.Buffer
	cmd := exec.Command(filepath.Join(built, "gotune"), args...)
	cmd.Env, cmd.Stdout, cmd.Stderr = []string{"GOTUNE_HOME=" + u.home}, &out, &said
	err = cmd.Run()
	return out.String(), said.String(), err
}

func (u user) run(args ...string) string {
	u.Helper()
	stdout, stderr, err := u.try(args...)
	if err != nil {
		u.Fatalf("gotune %s: %v\n%s", strings.Join(args, " "), err, stderr)
	}
	return stdout
}

func (u user) decode(into any, args ...string) {
	u.Helper()
	must(u.T, json.Unmarshal([]byte(u.run(append(args, "--json")...)), into))
}

func (u user) advise(s *monitor.Server, args ...string) *advice.Record {
	u.Helper()
	r := &advice.Record{}
	u.decode(r, append([]string{"advise", "--prometheus", s.URL}, args...)...)
	return r
}

func find(t *testing.T, r *advice.Record, name string) advice.Workload {
	t.Helper()
	var names []string
	for _, w := range r.Workloads {
		if names = append(names, w.Name); w.Name == name {
			return w
		}
	}
	t.Fatalf("no workload %q among %q", name, names)
	return advice.Workload{}
}

// near fails the test unless got is within a share of want.
func near(t *testing.T, what string, got, want, share float64) {
	t.Helper()
	if !(got >= want*(1-share) && got <= want*(1+share)) {
		t.Errorf("%s is %g, want %g", what, got, want)
	}
}
