//go:build (plan9 || integration) && db && !quick && go1.20

package tagged

import "testing"

func BenchmarkQuery(*testing.B) {}
