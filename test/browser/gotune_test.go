package browser

import (
	"bufio"
	"encoding/json"
	"errors"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
)

// bin holds gotune and the program that it tunes.
var bin string

func TestMain(m *testing.M) {
	var err error
	if bin, err = os.MkdirTemp("", "gotune-browser"); err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(bin)
	if out, err := exec.Command("sh", "-c", `go build -o "$0" ./testdata/job ./testdata/server && go build -C ../.. -o "$0" ./cmd/gotune`, bin).CombinedOutput(); err != nil {
		log.Panicf("%v\n%s", err, out)
	}
	m.Run()
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// A user runs gotune with a store of their own.
type user struct {
	t           *testing.T
	home, token string
}

func newUser(t *testing.T, token string) user { return user{t, t.TempDir(), token} }

func (u user) command(args ...string) *exec.Cmd {
	cmd := exec.CommandContext(u.t.Context(), filepath.Join(bin, "gotune"), args...)
	cmd.Dir, cmd.Env = u.home, append(os.Environ(), "GOTUNE_HOME="+u.home, "GOTUNE_TOKEN="+u.token, "GOTUNE_SERVER=", "GOGC=", "GOMAXPROCS=")
	return cmd
}

// run runs gotune, and returns its stdout.
func (u user) run(args ...string) []byte {
	u.t.Helper()
	var said strings.Builder
	cmd := u.command(args...)
	cmd.Stderr = &said
	out, err := cmd.Output()
	if err != nil {
		u.t.Fatalf("%v\n%s%s", err, out, &said)
	}
	return out
}

// list returns the stored experiments, the newest first.
func (u user) list() (entries []struct{ ID, Project string }) {
	u.t.Helper()
	check(u.t, json.Unmarshal(u.run("list", "--json"), &entries))
	return entries
}

// experiment runs one, and returns its ID.
func (u user) experiment(args ...string) string {
	u.t.Helper()
	u.run(args...)
	return u.list()[0].ID
}

// browse serves the store of a user who has no token, and opens its list. It also returns the server's origin.
func (u user) browse() (b tab, origin string) {
	u.t.Helper()
	link, _ := u.serve()
	b = newTab(u.t)
	b.do(chromedp.Navigate(link))
	b.shows("#connection", "live")
	origin, _, _ = strings.Cut(link, "/signin")
	return b, origin
}

// tune returns the arguments of an experiment that tries every combination, and finds a gain. It asks for no
// growth, since a busy machine inflates the live heap from which that is predicted.
func tune(flags ...string) []string {
	args := strings.Fields("tune --knob GOGC=50,100,400 --knob GOMAXPROCS=1,2 --search random --runs 16 --seed 1 --timeout 2m --growth 1 --minimize cost")
	return append(append(args, flags...), "--metric", `cost=cost (\d+)`, "--", filepath.Join(bin, "job"))
}

// serve starts a server, and returns its URL and what stops it. If the user has no token, the URL is the link that
// signs in.
func (u user) serve() (url string, stop func()) {
	u.t.Helper()
	cmd := u.command("serve", "--addr", "127.0.0.1:0")
	out, err := cmd.StdoutPipe()
	cmd.Stderr = cmd.Stdout
	check(u.t, errors.Join(err, cmd.Start()))
	stop = func() { _, _ = cmd.Process.Kill(), cmd.Wait() }
	u.t.Cleanup(stop)
	for lines := bufio.NewScanner(out); lines.Scan(); {
		if i := strings.Index(lines.Text(), "http://"); i >= 0 {
			return lines.Text()[i:], stop
		}
	}
	u.t.Fatal("the server printed no URL")
	return "", nil
}
