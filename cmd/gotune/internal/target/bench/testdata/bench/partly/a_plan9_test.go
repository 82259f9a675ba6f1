package partly

import "testing"

func BenchmarkForeign(*testing.B) {}
