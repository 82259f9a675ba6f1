package main

// A shape is one way to run the subject. The model is told about it from one run at [referencePercent], and must
// predict the others.
type shape struct {
	name     string
	tags     string
	procs    int
	args     string
	settings []setting
}

// A setting is a GOGC and a GOMEMLIMIT in MiB. Zero is off.
type setting struct{ percent, limit float64 }

// referencePercent leaves so much headroom that the program is seldom made to help with marking.
const referencePercent = 800

var shapes = []shape{
	{"floor", "", 1, "-live 0.5 -workers 1 -think 400", []setting{{25, 0}, {100, 0}, {1600, 0}}},
	{"small", "", 2, "-live 0.5 -think 100", []setting{{100, 0}, {1600, 0}}},
	{"calm", "", 2, "-live 64 -think 400", []setting{{10, 0}, {100, 0}, {300, 0}, {0, 200}, {0, 100}, {0, 84}, {0, 76}, {0, 48}}},
	{"busy", "", 2, "-live 64", []setting{{10, 0}, {50, 0}, {100, 0}, {300, 0}, {0, 400}, {0, 128}, {0, 84}, {0, 48}}},
	{"serial", "", 2, "-live 64 -workers 1", []setting{{10, 0}, {100, 0}, {0, 84}, {0, 48}}},
	{"one-cpu", "", 1, "-live 64 -workers 1", []setting{{10, 0}, {100, 0}, {0, 48}}},
	{"stacks", "", 2, "-live 16 -goroutines 3000 -think 100", []setting{{100, 0}, {0, 128}, {0, 80}}},
	{"globals", "globals", 2, "-live 16 -think 100", []setting{{100, 0}, {0, 64}}},
	{"mmap", "", 2, "-live 16 -mmap 100 -think 100", []setting{{100, 0}, {0, 64}}},
}
