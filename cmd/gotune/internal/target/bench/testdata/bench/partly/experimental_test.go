//go:build goexperiment.arenas && race

package partly

import "testing"

func BenchmarkExperimental(*testing.B) {}
