package lab

import "github.com/gotune/gotune/cmd/gotune/internal/record"

// about says what each workload does, for a reader of the report.
var about = map[string]string{
	"chain":          "passes messages along a chain of goroutines",
	"chain-buffered": "passes messages along a chain of goroutines, on buffered channels",
	"sieve":          "finds primes, with a goroutine for each",
	"series":         "does power series arithmetic over channels",
	"parser":         "keeps replacing a heap of syntax trees",
	"http":           "sends requests to a server in the same process",
	"json":           "encodes and decodes documents",
	"ecdsa":          "makes signatures in parallel",
	"build":          "runs go build with a cold cache",
	"list":           "runs go list -json std",
	"test-c":         "runs go test -c html/template",
	"fib":            "starts a goroutine for each small computation",
	"idle":           "starts goroutines that only wait",
	"loop":           "computes square roots in a plain loop",
	"tasks":          "computes square roots, with a goroutine for each task",
}

// Workloads returns what each workload of a study's cells does, by its name.
func Workloads(cells []record.Cell) map[string]string {
	used := map[string]string{}
	for _, c := range cells {
		if name := c.Settings[workloadKnob]; about[name] != "" {
			used[name] = about[name]
		}
	}
	return used
}
