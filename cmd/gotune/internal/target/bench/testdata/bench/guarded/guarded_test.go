package guarded

import "testing"

func TestMain(*testing.M) {}

func BenchmarkGuarded(*testing.B) {}
