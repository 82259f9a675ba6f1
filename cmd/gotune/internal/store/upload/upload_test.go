package upload_test

import (
	"errors"
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"
	"reflect"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/gotune/gotune/cmd/gotune/internal/base/hint"
	"github.com/gotune/gotune/cmd/gotune/internal/record"
	"github.com/gotune/gotune/cmd/gotune/internal/store"
	"github.com/gotune/gotune/cmd/gotune/internal/store/upload"
	"github.com/gotune/gotune/cmd/gotune/internal/testkit/sample"
	"github.com/gotune/gotune/cmd/gotune/internal/view/dashboard"
)

const token = "0123456789abcdef-for-tests"

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func open(t *testing.T) *store.Store {
	t.Helper()
	s, err := store.Open(t.TempDir())
	check(t, err)
	t.Cleanup(func() { s.Close() })
	return s
}

// A fault stands between a client and the real server.
type fault func(w http.ResponseWriter, r *http.Request, server http.Handler)

func none(w http.ResponseWriter, r *http.Request, server http.Handler) { server.ServeHTTP(w, r) }

func serve(t *testing.T, f fault) (*store.Store, func() *upload.Client) {
	s := open(t)
	handler := dashboard.New(s, token, log.New(t.Output(), "", 0))
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { f(w, r, handler) }))
	t.Cleanup(server.Close)
	return s, func() *upload.Client {
		c, err := upload.NewClient(server.URL, token)
		check(t, err)
		return c
	}
}

// queue stores an experiment that the client's server is to have.
func queue(t *testing.T, s *store.Store, c *upload.Client, e *record.Experiment) {
	t.Helper()
	claim, err := s.Claim(e.ID)
	check(t, err)
	check(t, errors.Join(claim.Save(e), claim.Release(), s.QueueUpload(e.ID, c.Server)))
}

func named(id int, e *record.Experiment) *record.Experiment {
	e.ID = fmt.Sprintf("%08x", id)
	return e
}

func arrived(t *testing.T, s *store.Store, e *record.Experiment) {
	t.Helper()
	got, err := s.Load(e.ID)
	check(t, err)
	if got.Uploaded = !got.Uploaded; !reflect.DeepEqual(got, e) {
		t.Errorf("the server has %+v, want %+v", got.Entry(), e.Entry())
	}
}

func pending(t *testing.T, s *store.Store) (n int) {
	t.Helper()
	all, err := s.Uploads()
	check(t, err)
	for _, d := range all {
		if d.Pending {
			n++
		}
	}
	return n
}

func TestFailuresLeaveNoGapAndNoDuplicate(t *testing.T) {
	var requests, largest atomic.Int64
	remote, client := serve(t, func(w http.ResponseWriter, r *http.Request, server http.Handler) {
		largest.Store(max(largest.Load(), r.ContentLength))
		switch requests.Add(1) % 5 {
		case 1:
			w.WriteHeader(http.StatusBadGateway)
		case 2:
			fmt.Fprint(w, "<html>Sign in to the network</html>")
		case 4: // stored, but the answer is lost
			server.ServeHTTP(httptest.NewRecorder(), r)
			panic(http.ErrAbortHandler)
		default:
			server.ServeHTTP(w, r)
		}
	})
	local, c, e := open(t), client(), sample.Sized(1500, 8)
	queue(t, local, c, e)
	failures := 0
	for ; pending(t, local) > 0 && failures < 50; failures++ {
		_, _ = c.SendPending(t.Context(), local)
	}
	arrived(t, remote, e)
	if failures < 4 || failures == 50 || largest.Load() > 1<<20 {
		t.Errorf("%d tries, with up to %d bytes", failures, largest.Load())
	}

	check(t, remote.Remove(e.ID))
	for tries := 0; c.Send(t.Context(), local, e.ID) != nil && tries < 50; tries++ {
		t.Log("the server lost its copy, and is sent it again")
	}
	arrived(t, remote, e)
}

func TestRefusalHoldsUpNoOther(t *testing.T) {
	remote, client := serve(t, none)
	local, c, sameID := open(t), client(), named(1, sample.Improved())
	sameID.Created = sameID.Created.Add(time.Hour)
	queue(t, remote, c, sameID)
	queue(t, local, c, named(1, sample.Improved()))
	queue(t, local, c, named(2, sample.Improved()))
	if sent, err := c.SendPending(t.Context(), local); fmt.Sprint(sent) != "[00000002]" || !strings.Contains(fmt.Sprint(err), "another experiment has this ID") || pending(t, local) != 1 {
		t.Errorf("sent %v: %v", sent, err)
	}
}

func TestRedirectIsNotFollowed(t *testing.T) {
	_, client := serve(t, func(w http.ResponseWriter, r *http.Request, _ http.Handler) {
		if r.URL.Path == "/elsewhere" {
			t.Error("the token followed a redirect")
		}
		http.Redirect(w, r, "/elsewhere", http.StatusTemporaryRedirect)
	})
	local, c := open(t), client()
	queue(t, local, c, sample.Improved())
	if err := c.Send(t.Context(), local, sample.ID); !strings.Contains(fmt.Sprint(hint.Steps(err)), "follows no redirect") {
		t.Error(err)
	}
}

func TestAWrongPathIsNamed(t *testing.T) {
	_, client := serve(t, none)
	origin := client().Server
	for _, path := range []string{"/gotune", "/e/3fa9c21e", "/api/v1"} {
		for _, token := range []string{token, ""} {
			c, err := upload.NewClient(origin+path, token)
			check(t, err)
			local := open(t)
			queue(t, local, c, sample.Improved())
			said := hint.OneLine(c.Send(t.Context(), local, sample.ID))
			if !strings.Contains(said, "leave out "+path+": --server "+origin) && (token != "" || path != "/api/v1") {
				t.Errorf("%s with the token %q: %s", path, token, said)
			}
		}
	}
}

func TestOnlyAServerThatNeverHadItIsGivenUp(t *testing.T) {
	_, client := serve(t, none)
	local, c := open(t), client()
	queue(t, local, c, sample.Until(sample.Improved(), 3))
	queue(t, local, c, sample.Improved())
	check(t, local.SetUploaded(sample.ID, "https://behind.example.com", 1))
	for _, server := range []string{"https://behind.example.com", c.Server, "https://typo.example.com"} {
		check(t, local.QueueUpload(sample.ID, server))
	}
	check(t, c.Send(t.Context(), local, sample.ID))
	got, err := local.Uploads()
	check(t, err)
	want := []store.Upload{{ID: sample.ID, Server: c.Server}, {ID: sample.ID, Server: "https://behind.example.com", Pending: true}}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestServerURLs(t *testing.T) {
	for url, want := range map[string]string{
		"https://Example.com/gotune/": "https://example.com/gotune false", "http://example.com": "http://example.com true", "http://[::1]:7788": "http://[::1]:7788 false",
		"example.com:7788": "", "ftp://example.com": "", "https://me:secret@example.com": "", "https://example.com?token=secret": "",
		"https://example.com#secret": "", "http://example.com:178120": "", "http://example.com:0": "",
		"https://example.com:65535": "https://example.com:65535 false",
	} {
		c, err := upload.NewClient(url, token)
		if (err != nil) != (want == "") || err == nil && fmt.Sprint(c.Server, " ", c.SendsTokenInClear()) != want || strings.Contains(fmt.Sprint(err), "secret") {
			t.Errorf("%s: %+v, %v", url, c, err)
		}
	}
}

// runExperiment saves e run by run beside an uploader, as tune does, and returns what the uploader says at the end.
func runExperiment(s *store.Store, c *upload.Client, e *record.Experiment, after func(runs int)) (err error) {
	claim, err := s.Claim(e.ID)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, claim.Release()) }()
	if err := claim.Save(sample.Until(e, 0)); err != nil {
		return err
	}
	uploader, err := upload.Start(c, s, e.ID)
	if err != nil {
		return err
	}
	for n := 1; n <= len(e.Runs); n++ {
		err = errors.Join(err, claim.Save(sample.Until(e, n)))
		uploader.Notify()
		after(n)
	}
	return errors.Join(err, claim.Save(e), uploader.Close())
}

func await(t *testing.T, s *store.Store, id string, runs int) {
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(2 * time.Millisecond) {
		if part, _ := s.Part(id, 0, 0); part.Total >= runs {
			return
		} else if time.Now().After(deadline) {
			t.Errorf("run %d of %s never arrived", runs, id)
			return
		}
	}
}

func TestUploaderSendsEachRunAndTheBacklog(t *testing.T) {
	var requests atomic.Int64
	remote, client := serve(t, func(w http.ResponseWriter, r *http.Request, server http.Handler) {
		if requests.Add(1) == 1 {
			panic(http.ErrAbortHandler)
		}
		server.ServeHTTP(w, r)
	})
	local, earlier, e := open(t), named(1, sample.Improved()), sample.Improved()
	queue(t, local, client(), earlier)
	if err := runExperiment(local, client(), e, func(runs int) { await(t, remote, e.ID, runs) }); err != nil {
		t.Log(err) // a busy machine can use up the last try's time
		check(t, client().Send(t.Context(), local, e.ID))
	}
	arrived(t, remote, e)
	arrived(t, remote, earlier)
}

// The server answers nothing until the experiment is over, so an experiment that waited for it would never end.
func TestSilentServerHoldsNothingUp(t *testing.T) {
	over := make(chan struct{})
	remote, client := serve(t, func(w http.ResponseWriter, r *http.Request, server http.Handler) {
		<-over
		server.ServeHTTP(w, r)
	})
	local, e := open(t), sample.Improved()
	err := runExperiment(local, client(), e, func(int) {})
	close(over)
	if !strings.Contains(fmt.Sprint(err), "did not answer in time") || pending(t, local) != 1 {
		t.Errorf("%v, with %d pending", err, pending(t, local))
	}
	_, err = client().SendPending(t.Context(), local)
	check(t, err)
	arrived(t, remote, e)
}

func TestTwentyAtOnce(t *testing.T) {
	remote, client := serve(t, none)
	var wg sync.WaitGroup
	for i := range 20 {
		local, c, e := open(t), client(), named(i, sample.Improved())
		wg.Go(func() {
			if runExperiment(local, c, e, func(runs int) { await(t, remote, e.ID, runs-8) }) != nil {
				if _, err := c.SendPending(t.Context(), local); err != nil { // as above
					t.Error(err)
				}
			}
		})
	}
	wg.Wait()
	for i := range 20 {
		arrived(t, remote, named(i, sample.Improved()))
	}
}

func TestAServerGetsOnlyWhatWasQueuedForIt(t *testing.T) {
	_, intended := serve(t, none)
	_, other := serve(t, func(http.ResponseWriter, *http.Request, http.Handler) { t.Error("the other server got a request") })
	local := open(t)
	queue(t, local, intended(), sample.Improved())
	if sent, err := other().SendPending(t.Context(), local); len(sent) > 0 || err != nil || pending(t, local) != 1 {
		t.Errorf("sent %v: %v", sent, err)
	}
}

func TestAServerThatMakesNoProgressIsGivenUp(t *testing.T) {
	for answer, want := range map[string]string{`{"runs": 0}`: "takes no more runs", `{"runs": -1}`: "answered 200 OK"} {
		var requests atomic.Int64
		_, client := serve(t, func(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
			if requests.Add(1) > 10 {
				w.WriteHeader(http.StatusBadGateway)
			}
			fmt.Fprint(w, answer)
		})
		local, c := open(t), client()
		queue(t, local, c, sample.Improved())
		if err := c.Send(t.Context(), local, sample.ID); !strings.Contains(fmt.Sprint(err), want) || pending(t, local) != 1 {
			t.Errorf("after %s: %v", answer, err)
		}
	}
}

// A proxy's usual limit is 1 MiB a request.
func TestAdviceForAFleetGoesInParts(t *testing.T) {
	var largest atomic.Int64
	remote, client := serve(t, func(w http.ResponseWriter, r *http.Request, server http.Handler) {
		largest.Store(max(largest.Load(), r.ContentLength))
		server.ServeHTTP(w, r)
	})
	local, c, e := open(t), client(), sample.Advice(200, "")
	queue(t, local, c, e)
	check(t, c.Send(t.Context(), local, e.ID))
	if arrived(t, remote, e); largest.Load() > 1<<20 {
		t.Errorf("a request had %d bytes", largest.Load())
	}
}
