//go:build linux && !portable

package local

// exactCPU says that the CPU time of a running process is known to better than a short window takes.
const exactCPU = true
