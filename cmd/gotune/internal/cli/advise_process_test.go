package cli_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"time"

	"github.com/rogpeppe/go-internal/testscript"
)

func init() { scriptCommands["exporter"] = exporter }

// exporter serves the metrics of a busy program with 40 MiB live until the script ends, and sets a variable to its address:
// exporter NAME. It asks for the password hunter22.
func exporter(ts *testscript.TestScript, _ bool, args []string) {
	started := time.Now().Add(-time.Hour)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if _, password, _ := r.BasicAuth(); password != "hunter22" {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		age := time.Since(started).Seconds()
		for name, value := range map[string]float64{
			`go_info{version="go1.24.4"}`: 1, "go_gc_gogc_percent": 100, "go_gc_gomemlimit_bytes": 1 << 63, "go_sched_gomaxprocs_threads": 16,
			"go_memstats_next_gc_bytes": 80 << 20, "process_resident_memory_bytes": 110 << 20,
			"go_memstats_last_gc_time_seconds": float64(time.Now().Unix()), "process_start_time_seconds": float64(started.Unix()),
			"go_gc_duration_seconds_count": 5 * age, "go_memstats_alloc_bytes_total": 180 << 20 * age, "process_cpu_seconds_total": age / 2,
		} {
			fmt.Fprintln(w, name, value)
		}
	}))
	ts.Defer(server.Close)
	ts.Setenv(args[0], server.Listener.Addr().String())
}
