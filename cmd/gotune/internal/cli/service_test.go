package cli_test

import (
	"flag"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"os/signal"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/rogpeppe/go-internal/testscript"
)

func init() {
	programs["webserver"], programs["webclient"] = webserver, webclient
	scriptCommands["occupy"] = occupy
}

// webserver answers on /q, and writes the first request that it gets there to the file "seen".
func webserver() {
	port := flag.String("port", os.Getenv("PORT"), "")
	fault := flag.String("fault", "", "unready, slow, dying or stubborn")
	flag.Parse()
	log.SetFlags(0)
	log.Print("webserver is starting")
	if *fault == "stubborn" {
		signal.Ignore(syscall.SIGTERM)
	}
	var first sync.Once
	var turn sync.Mutex
	var answered atomic.Int64
	http.HandleFunc("/q", func(w http.ResponseWriter, r *http.Request) {
		first.Do(func() {
			body, _ := io.ReadAll(r.Body)
			_ = os.WriteFile("seen", fmt.Appendf(nil, "%s %s|%s|%s\n%s %s\n", r.Method, r.URL,
				r.Header.Get("Authorization"), body, r.Header["X-Tag"], r.Header["Accept-Encoding"]), 0o600)
		})
		switch {
		case *fault == "unready":
			w.WriteHeader(http.StatusServiceUnavailable)
		case *fault == "slow":
			turn.Lock()
			defer turn.Unlock()
			time.Sleep(2 * time.Millisecond)
		case *fault == "dying" && answered.Add(1) > 3:
			log.Fatal("the disk is full")
		}
	})
	log.Fatal(http.ListenAndServe("127.0.0.1:"+*port, nil))
}

// webclient is a load command that reports as wrk does.
func webclient() {
	const requests = 20
	for range requests {
		response, err := http.Get(os.Args[1])
		if err != nil {
			log.Fatal(err)
		}
		response.Body.Close()
	}
	fmt.Printf("     99%%    1.25ms\n  %d requests in 1.00s\n", requests)
}

// occupy keeps a port in use until the script ends, and sets a variable to its address: occupy NAME.
func occupy(ts *testscript.TestScript, _ bool, args []string) {
	stale := httptest.NewServer(http.NotFoundHandler())
	ts.Defer(stale.Close)
	ts.Setenv(args[0], stale.Listener.Addr().String())
}
