package cgroup

import (
	"bytes"
	"cmp"
	"io"
	"io/fs"
	"os"
	"path"
	"strings"
)

// A Gauge reads how much memory is held that the kernel cannot reclaim. The page cache and mapped files are left out,
// since it drops those before it kills. A Gauge keeps its files open, so that a reading allocates nothing. It is not
// safe for concurrent use.
type Gauge struct {
	statm, status, stat fs.File
	buffer              [8192]byte

	// shared is the process's mapped files and shared memory together, when shmem, the latter, was last read.
	shared, shmem int64
}

// OpenGauge returns a gauge for the calling process and for the cgroup that has limitFile, if that is a cgroup's file.
// What cannot be opened reads as nothing.
func OpenGauge(fsys fs.FS, limitFile string) *Gauge {
	g := new(Gauge)
	g.statm, _ = fsys.Open("proc/self/statm")
	g.status, _ = fsys.Open("proc/self/status")
	if dir, ok := strings.CutPrefix(path.Dir(limitFile), "/"); ok {
		g.stat, _ = fsys.Open(path.Join(dir, "memory.stat"))
	}
	return g
}

// Held returns the bytes that the cgroup holds, or that the process does if that is more or all that is known.
func (g *Gauge) Held() int64 {
	return max(cgroupHeld(g.read(g.stat)), g.process())
}

// cgroupHeld adds up the lines of a memory.stat, of v1 or v2, that the kernel cannot reclaim.
func cgroupHeld(text []byte) int64 {
	var v1, v2 int64
	for len(text) > 0 {
		var line []byte
		line, text, _ = bytes.Cut(text, []byte{'\n'})
		switch name, value, _ := bytes.Cut(line, []byte{' '}); string(name) {
		case "total_rss", "total_shmem":
			v1 = min(v1+number(value), maxHeld)
		case "anon", "shmem", "sock", "kernel_stack", "pagetables", "slab_unreclaimable":
			v2 = min(v2+number(value), maxHeld)
		}
	}
	return cmp.Or(v1, v2)
}

// process returns the bytes that this process holds. It reads statm, which is much faster than
// status. Only status separates shared memory from mapped files, so that is read when their sum has
// moved.
func (g *Gauge) process() int64 {
	const moved = 1 << 20
	_, text, _ := bytes.Cut(g.read(g.statm), []byte{' '})
	resident := min(number(text)*int64(os.Getpagesize()), maxHeld)
	_, text, _ = bytes.Cut(text, []byte{' '})
	shared := min(number(text)*int64(os.Getpagesize()), resident)
	if max(shared-g.shared, g.shared-shared) >= moved {
		_, text, _ = bytes.Cut(g.read(g.status), []byte("\nRssShmem:"))
		g.shared, g.shmem = shared, number(text)<<10
	}
	return resident - shared + g.shmem
}

// Close closes the files.
func (g *Gauge) Close() {
	for _, f := range []fs.File{g.statm, g.status, g.stat} {
		if f != nil {
			_ = f.Close() // nothing was written
		}
	}
}

func (g *Gauge) read(f fs.File) []byte {
	at, ok := f.(io.ReaderAt)
	if !ok {
		return nil
	}
	n, _ := at.ReadAt(g.buffer[:], 0) // every file is shorter than the buffer, which is an error to ReadAt
	return g.buffer[:n]
}

// maxHeld keeps arithmetic on garbage from overflowing.
const maxHeld = 1 << 46

// number parses the decimal number that text starts with, after any blanks.
func number(text []byte) (n int64) {
	for _, c := range bytes.TrimLeft(text, " \t") {
		if c < '0' || c > '9' {
			break
		}
		n = min(10*n+int64(c-'0'), maxHeld)
	}
	return n
}
