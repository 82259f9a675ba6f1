// Package metric finds numbers in what a program prints or writes. It starts no process.
//
// A [Scanner] searches stdout for the user's patterns as it streams past. A [Reading] covers every
// other source of the user's: a file, a command's output, JSON, or the last line. Both put their
// values into a [trial.Result]. Readings come from a [History], which keeps a run from taking an
// earlier run's number.
//
// A [BenchReader] reads the results of a test binary that gotune runs, and [FillReported] those
// that a command of the user's prints. [Combine] takes their geometric means.
package metric
