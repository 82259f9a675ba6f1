package compare

import "time"

// BenchRound is the length of one run of a benchmark, unless the user chooses another.
const BenchRound = 50 * time.Millisecond
