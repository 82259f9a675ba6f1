package cli_test

import (
	"flag"
	"net/http"
	httppprof "net/http/pprof"
	"os"
	"runtime/pprof"
)

func init() { programs["profiled"] = profiled }

// profiled does nothing, and gives a CPU profile of that: as a command, or with -port as a server.
func profiled() {
	port, file := flag.String("port", "", ""), flag.String("cpuprofile", "", "")
	flag.Parse()
	if *port != "" {
		orDie(http.ListenAndServe("127.0.0.1:"+*port, http.HandlerFunc(httppprof.Profile)))
	}
	if *file != "" {
		out, err := os.Create(*file)
		orDie(err)
		orDie(pprof.StartCPUProfile(out))
		pprof.StopCPUProfile()
	}
}
