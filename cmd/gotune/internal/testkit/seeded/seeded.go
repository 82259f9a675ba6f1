// Package seeded runs property tests on the same cases every time, so that they cannot flake.
package seeded

import (
	"flag"
	"testing"

	"pgregory.net/rapid"
)

// Check is [rapid.Check] with a fixed seed and 500 cases, unless -rapid.seed or -rapid.checks say otherwise.
func Check(t *testing.T, property func(*rapid.T)) {
	t.Helper()
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.checks": "500", "rapid.nofailfile": "true"} {
		if f := flag.Lookup(name); f.Value.String() == f.DefValue {
			if err := f.Value.Set(value); err != nil {
				t.Fatal(err)
			}
		}
	}
	rapid.Check(t, property)
}
