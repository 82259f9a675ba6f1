package partly

import "testing"

func BenchmarkMisplaced(*testing.B) {}
