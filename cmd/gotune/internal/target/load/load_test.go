package load

import (
	"context"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

func request(t testing.TB, address string) Request {
	t.Helper()
	u, err := ParseURL(address)
	if err != nil {
		t.Fatal(err)
	}
	return Request{URL: u}
}

func serve(t *testing.T, handler http.HandlerFunc) Request {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return request(t, server.URL)
}

// run loads until so many requests have been planned, so that a slow machine changes nothing but the time.
func run(t *testing.T, o Options, planned int64) *Tally {
	t.Helper()
	if o.Timeout == 0 {
		o.Timeout = time.Minute
	}
	g, err := Start(t.Context(), o)
	if err != nil {
		t.Fatal(err)
	}
	for g.Counts().Planned < planned {
		time.Sleep(time.Millisecond)
	}
	return g.Stop()
}

func TestOpenLoopKeepsItsRate(t *testing.T) {
	var served atomic.Int64
	r := serve(t, func(http.ResponseWriter, *http.Request) { served.Add(1) })
	tally := run(t, Options{Requests: Requests{Base: r}, Rate: 1000, Connections: 8}, 200)
	if tally.Succeeded != tally.Planned || tally.Succeeded != served.Load() || tally.Behind() != 0 {
		t.Errorf("counts %+v, but the server saw %d", tally.Counts, served.Load())
	}
	if most := int64(tally.Elapsed.Seconds()*1000) + 2; tally.Planned > most {
		t.Errorf("%d requests in %v, which is ahead of the rate", tally.Planned, tally.Elapsed)
	}
}

// One stall holds up every request that was planned during it. Timed from when they were sent, all but one of
// them would look fast.
func TestLatencyCountsFromThePlannedTime(t *testing.T) {
	const stall = 400 * time.Millisecond
	var once sync.Once
	r := serve(t, func(http.ResponseWriter, *http.Request) { once.Do(func() { time.Sleep(stall) }) })
	tally := run(t, Options{Requests: Requests{Base: r}, Rate: 500, Connections: 1}, 100)
	if slowest := 100 * (1 - 50/float64(tally.Planned)); tally.Latency(slowest) < stall/2 {
		t.Errorf("the 50 slowest of %d requests took as little as %v", tally.Planned, tally.Latency(slowest))
	}
}

func TestFailuresAreNeverFast(t *testing.T) {
	var n atomic.Int64
	r := serve(t, func(w http.ResponseWriter, _ *http.Request) {
		if n.Add(1)%5 == 0 {
			w.WriteHeader(http.StatusServiceUnavailable)
		}
	})
	tally := run(t, Options{Requests: Requests{Base: r}, Connections: 1}, 100)
	if tally.Failed != n.Load()/5 || tally.Cause() != "status 503" || tally.Behind() != 0 {
		t.Errorf("counts %+v of %d, cause %q", tally.Counts, n.Load(), tally.Cause())
	}
	if tally.Latency(90) < time.Minute || tally.Latency(50) >= time.Minute {
		t.Errorf("p50 %v and p90 %v, want only the second to be the time-out", tally.Latency(50), tally.Latency(90))
	}
}

func TestUnansweredRequestsExpire(t *testing.T) {
	r := serve(t, func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() })
	tally := run(t, Options{Requests: Requests{Base: r}, Rate: 1000, Connections: 2, Timeout: 30 * time.Millisecond}, 100)
	if tally.Expired != tally.Planned || tally.Behind() != tally.Planned || tally.Cause() != TimedOut {
		t.Errorf("counts %+v, cause %q", tally.Counts, tally.Cause())
	}
}

// proxied counts the requests that reached the proxy which the environment names.
var proxied atomic.Int64

// TestMain names the proxy before any test runs, since net/http reads those variables only once.
func TestMain(m *testing.M) {
	proxy := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {
		proxied.Add(1)
	}))
	defer proxy.Close()
	for _, name := range []string{"http_proxy", "NO_PROXY", "no_proxy"} {
		os.Unsetenv(name)
	}
	os.Setenv("HTTP_PROXY", proxy.URL)
	log.SetOutput(logRecorder{})
	m.Run()
}

func TestLoadIgnoresTheProxy(t *testing.T) {
	var served atomic.Int64
	r := serve(t, func(http.ResponseWriter, *http.Request) { served.Add(1) })
	// Go never proxies 127.0.0.1. It does proxy 0.0.0.0, which is dialled as this machine too.
	r = request(t, "http://0.0.0.0:"+r.URL.Port())
	if proxy, err := http.ProxyFromEnvironment(&http.Request{URL: r.URL}); proxy == nil {
		t.Fatalf("no client would proxy %s, so the test proves nothing (%v)", r.URL, err)
	}
	tally := run(t, Options{Requests: Requests{Base: r}, Connections: 1}, 5)
	Probe(t.Context(), r, false, time.Minute)
	if proxied.Load() != 0 || served.Load() != tally.Planned+1 {
		t.Errorf("of %d requests, %d reached the server and %d the proxy",
			tally.Planned+1, served.Load(), proxied.Load())
	}
}

func TestLoadGoesNowhereElse(t *testing.T) {
	other := serve(t, func(http.ResponseWriter, *http.Request) { t.Error("a request reached the other server") })
	r := serve(t, func(w http.ResponseWriter, r *http.Request) {
		http.Redirect(w, r, other.URL.String(), http.StatusFound)
	})
	if tally := run(t, Options{Requests: Requests{Base: r}, Connections: 1}, 5); tally.Redirected != tally.Planned {
		t.Errorf("counts %+v, want all redirected", tally.Counts)
	}
	both := Requests{Base: r, Targets: &Targets{Origins: []Origin{{Text: other.URL.String()}}}}
	if _, err := Start(t.Context(), Options{Requests: both, Connections: 1, Timeout: time.Second}); err == nil {
		t.Error("requests for two servers were accepted")
	}
}

func TestRequestsArriveAsGiven(t *testing.T) {
	var mu sync.Mutex
	var seen []string
	base := serve(t, func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		_, password, _ := r.BasicAuth()
		mu.Lock()
		defer mu.Unlock()
		seen = append(seen, fmt.Sprint(r.Method, " ", r.Host == "shop", " ", r.URL, " ", r.Header["X-Tag"], " ", password, " ", string(body)))
		w.WriteHeader(http.StatusEarlyHints)
		w.Header().Set("Connection", "close")
		fmt.Fprint(w, "fine")
	})
	file := "POST http://ann:pw@" + base.URL.Host + "/é?q=a b\nHost: shop\nX-Tag: 1\nX-Tag: 2\n@body\nHEAD /"
	read, _ := readTargets(t, Reader{}, map[string]string{"list/targets.txt": file, "body": "{}"}) // its base is another
	tally := run(t, Options{Requests: Requests{Base: base, Targets: read.Targets}, Connections: 1}, 3)
	want := "POST true /%C3%A9?q=a%20b [1 2] pw {}|HEAD false / []  |POST"
	if got := strings.Join(seen, "|"); !strings.HasPrefix(got, want) || tally.Failed > 0 {
		t.Errorf("got %.100q with %d failures, want %q", got, tally.Failed, want)
	}
}

func TestProbeChecksCertificates(t *testing.T) {
	server := httptest.NewTLSServer(http.NotFoundHandler())
	defer server.Close()
	r := request(t, server.URL)
	if status, reason := Probe(t.Context(), r, false, time.Minute); status != 0 || !strings.Contains(reason, "--insecure") {
		t.Errorf("got %d, %q", status, reason)
	}
	if status, _ := Probe(t.Context(), r, true, time.Minute); status != http.StatusNotFound {
		t.Errorf("got %d with the check off", status)
	}
}

func TestCancelGivesUpAtOnce(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	r := serve(t, func(_ http.ResponseWriter, r *http.Request) { cancel(); <-r.Context().Done() })
	g, err := Start(ctx, Options{Requests: Requests{Base: r}, Rate: 100, Connections: 4, Timeout: time.Hour})
	if err != nil {
		t.Fatal(err)
	}
	<-ctx.Done()
	if tally := g.Stop(); tally.Succeeded != 0 {
		t.Errorf("counts %+v", tally.Counts)
	}
}

func TestErrorsHoldNoSecrets(t *testing.T) {
	_, _, noColon := ParseHeader("Bearer s3cret")
	_, _, split := ParseHeader("A: s3cret\r\nB: 1")
	_, badPort := ParseURL("http://u:s3cret@127.0.0.1:99999/")
	_, badEscape := ParseURL("http://u:s3cret%zz@127.0.0.1/")
	for _, err := range []error{noColon, split, badPort, badEscape} {
		if err == nil || strings.Contains(err.Error(), "s3cret") {
			t.Errorf("got the error %v", err)
		}
	}
}
