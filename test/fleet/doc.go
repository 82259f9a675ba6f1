// Package fleet tests "gotune advise --prometheus" against a real Prometheus and a real
// VictoriaMetrics. Name the folder that holds both programs:
//
//	go test ./test/fleet -servers /usr/bin
//
// Without that flag the tests are skipped. .ci/steps/36-fleet fetches Debian's builds.
package fleet
