package partly

import "testing"

func TestDecode(*testing.T) {}

func Benchmarklower(*testing.B) {}
