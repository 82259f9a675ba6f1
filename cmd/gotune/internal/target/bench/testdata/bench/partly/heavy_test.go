//go:build heavy

package partly

import "testing"

func BenchmarkHeavy(*testing.B) {}
