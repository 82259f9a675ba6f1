//go:build unix

package cli_test

import (
	"bufio"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	mathrand "math/rand/v2"
	"net"
	"net/http"
	"net/http/cookiejar"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/gotune/gotune/cmd/gotune/internal/record"
	"github.com/gotune/gotune/cmd/gotune/internal/store"
)

func init() {
	scriptCommands["await-line"], scriptCommands["capture"], scriptCommands["certificate"] = awaitLine, capture, certificate
	scriptCommands["fixture"], scriptCommands["get"] = fixture, get
}

// fixture copies a file from testdata: fixture NAME TO.
func fixture(ts *testscript.TestScript, _ bool, args []string) {
	data, err := os.ReadFile(filepath.Join("testdata", args[0]))
	ts.Check(errors.Join(err, os.MkdirAll(filepath.Dir(ts.MkAbs(args[1])), 0o700)))
	ts.Check(os.WriteFile(ts.MkAbs(args[1]), data, 0o600))
}

// get opens URLs in turn as one browser would, and prints each status and body: get URL...
func get(ts *testscript.TestScript, _ bool, args []string) {
	jar, err := cookiejar.New(nil)
	ts.Check(err)
	for _, url := range args {
		answer, err := (&http.Client{Jar: jar}).Get(url)
		ts.Check(err)
		fmt.Fprintln(ts.Stdout(), answer.Status)
		_, err = io.Copy(ts.Stdout(), answer.Body)
		ts.Check(errors.Join(err, answer.Body.Close()))
	}
}

// awaitLine waits until a file holds a line, and puts that in a variable: await-line FILE NAME.
func awaitLine(ts *testscript.TestScript, _ bool, args []string) {
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(5 * time.Millisecond) {
		data, _ := os.ReadFile(ts.MkAbs(args[0]))
		if line, _, whole := strings.Cut(string(data), "\n"); whole {
			ts.Setenv(args[1], line)
			return
		}
	}
	ts.Fatalf("%s got no line", args[0])
}

// capture puts the first group of a match in the last stdout in a variable: capture NAME REGEX.
func capture(ts *testscript.TestScript, _ bool, args []string) {
	match := regexp.MustCompile(args[1]).FindStringSubmatch(ts.ReadFile("stdout"))
	if match == nil {
		ts.Fatalf("no match for %s", args[1])
	}
	ts.Setenv(args[0], match[1])
}

// certificate writes cert.pem and key.pem for 127.0.0.1.
func certificate(ts *testscript.TestScript, _ bool, _ []string) {
	public, private, err := ed25519.GenerateKey(nil)
	ts.Check(err)
	template := &x509.Certificate{IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}, NotAfter: time.Now().Add(time.Hour)}
	cert, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
	ts.Check(err)
	key, err := x509.MarshalPKCS8PrivateKey(private)
	ts.Check(err)
	ts.Check(os.WriteFile(ts.MkAbs("cert.pem"), pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: cert}), 0o600))
	ts.Check(os.WriteFile(ts.MkAbs("key.pem"), pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key}), 0o600))
}

// exactTune is an experiment whose every figure follows from its settings, so that it takes one course. Each run
// adds a byte to the file named finished as its last act.
var exactTune = []string{
	"tune", "--seed", "5", "--runs", "24", "--knob", "A=1..40", "--knob", "B=1..40", "--baseline", "A=2", "--baseline", "B=35",
	"--metric", `time=time (\d+)`, "--metric", `rss=rss (\d+)`, "--",
	"sh", "-c", `echo time $((100 + (A-25)*(A-25) + (B-9)*(B-9))) rss 9000000; printf . >> finished`,
}

// A sitter runs gotune in a folder with a store of its own.
type sitter struct {
	t   *testing.T
	dir string
}

// run runs gotune, kills it a moment after so many lines of progress unless that is negative, and returns the
// last run that it said was done.
func (s sitter) run(lines int, moment time.Duration, args ...string) (announced int, killed bool) {
	cmd := exec.Command("gotune", args...)
	cmd.Dir, cmd.Env = s.dir, append(os.Environ(), "GOTUNE_HOME="+s.dir, "GOTUNE_SERVER=", "GORACE=atexit_sleep_ms=0")
	stderr, err := cmd.StderrPipe()
	if err := errors.Join(err, cmd.Start()); err != nil {
		s.t.Fatal(err)
	}
	var said []string
	done := regexp.MustCompile(`^\w+ (\d+)/\d+ `)
	for scanner := bufio.NewScanner(stderr); ; {
		if len(said) == lines {
			defer time.AfterFunc(moment, func() { _ = cmd.Process.Kill() }).Stop()
		}
		if !scanner.Scan() {
			break
		}
		said = append(said, scanner.Text())
		if match := done.FindStringSubmatch(scanner.Text()); match != nil {
			announced, _ = strconv.Atoi(match[1])
		}
	}
	if err := cmd.Wait(); err != nil && cmd.ProcessState.Exited() {
		s.t.Fatalf("%v\n%s", err, strings.Join(said, "\n"))
	}
	return announced, !cmd.ProcessState.Exited()
}

// stored returns the experiment so far, and how many runs got to their end.
func (s sitter) stored() (e *record.Experiment, finished int) {
	db, err := store.Open(s.dir)
	if err != nil {
		s.t.Fatal(err)
	}
	defer db.Close()
	if e, err = db.Load(store.Last); errors.Is(err, store.ErrNotFound) {
		e = &record.Experiment{}
	} else if err != nil {
		s.t.Fatal(err)
	}
	marks, _ := os.ReadFile(filepath.Join(s.dir, "finished"))
	return e, len(marks)
}

func course(e *record.Experiment) string {
	text := fmt.Sprintln(e.Outcome.Verdict, e.Outcome.Candidate, *e.Outcome.Ratio)
	for _, r := range e.Runs {
		text += fmt.Sprintln(r.Index, r.Stage, r.Pair, r.Settings)
	}
	return text
}

func TestKilledAHundredTimes(t *testing.T) {
	t.Parallel()
	calm := sitter{t, t.TempDir()}
	calm.run(-1, 0, exactTune...)
	want, _ := calm.stored()
	if want.Outcome.Verdict != record.Improved {
		t.Fatal(course(want))
	}

	random := mathrand.New(mathrand.NewPCG(1, 1))
	for kills := 0; kills < 100; {
		s, e := sitter{t, t.TempDir()}, &record.Experiment{}
		for processes := 1; e.State() != record.Finished; processes++ {
			args, before := []string{"resume", "last"}, e.Runs
			if e.ID == "" {
				args = exactTune
			}
			// Counting lines spreads the kills over the whole of a process's life, however busy the machine is.
			announced, killed := s.run(random.IntN(4), time.Duration(random.IntN(20000))*time.Microsecond, args...)
			if killed {
				kills++
			}
			var finished int
			switch e, finished = s.stored(); {
			case len(e.Runs) < max(announced, len(before)) || len(before) > 0 && !reflect.DeepEqual(e.Runs[:len(before)], before):
				t.Fatalf("kill %d: %d runs were stored and %d announced, and now there are %d or they differ", kills, len(before), announced, len(e.Runs))
			case finished > len(e.Runs)+processes:
				t.Fatalf("kill %d: %d runs got to their end in %d processes, and only %d are stored", kills, finished, processes, len(e.Runs))
			}
		}
		if course(e) != course(want) {
			t.Fatalf("with kills it went\n%s\nand without them\n%s", course(e), course(want))
		}
	}
}
