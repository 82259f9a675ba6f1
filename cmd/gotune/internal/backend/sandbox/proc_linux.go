//go:build !portable

package sandbox

import (
	"bytes"
	"os"
	"strconv"
	"time"

	"golang.org/x/sys/unix"
)

// A stat is the part of /proc/PID/stat that a tree needs. The fields are numbered in
// proc_pid_stat(5).
type stat struct {
	state       byte
	parent      int
	threads     int
	onlyForked  bool
	childrenCPU time.Duration
	virtual     int64
	cpu         int
}

func readStat(pid int) (stat, bool) { return readStatIn("/proc/" + strconv.Itoa(pid)) }

// readStatIn takes the folder of a process or of a thread.
func readStatIn(dir string) (stat, bool) {
	var buf [1024]byte
	return parseStat(readInto(buf[:], dir+"/stat"))
}

func parseStat(text []byte) (stat, bool) {
	const (
		firstField   = 3 // after the name, which may hold anything
		forkedNoExec = 0x40
		tick         = time.Second / 100
	)
	fields := bytes.Fields(text[bytes.LastIndexByte(text, ')')+1:])
	if len(fields) <= 23-firstField {
		return stat{}, false
	}
	field := func(n int) int64 {
		if n-firstField >= len(fields) {
			return 0
		}
		return number(fields[n-firstField])
	}
	return stat{
		state: fields[0][0], parent: int(field(4)), threads: int(field(20)), onlyForked: field(9)&forkedNoExec != 0,
		childrenCPU: time.Duration(field(16)+field(17)) * tick, virtual: field(23), cpu: int(field(39)),
	}, true
}

// readMemory returns a process's resident bytes, and the part that belongs to files or is shared.
func readMemory(pid int) (resident, files int64) {
	var buf [256]byte
	fields := bytes.Fields(readInto(buf[:], "/proc/"+strconv.Itoa(pid)+"/statm"))
	if len(fields) < 3 {
		return 0, 0
	}
	page := int64(os.Getpagesize())
	return number(fields[1]) * page, number(fields[2]) * page
}

// readKey returns the number after the key that begins a line of a file, or 0.
func readKey(file, key string) int64 {
	text, _ := os.ReadFile(file)
	_, rest, _ := bytes.Cut(text, []byte("\n"+key))
	for field := range bytes.FieldsSeq(rest) {
		return number(field)
	}
	return 0
}

// readInto reads a short file in three system calls, where os.ReadFile makes about ten. A failure
// reads as empty.
func readInto(buf []byte, file string) []byte {
	fd, err := unix.Open(file, unix.O_RDONLY|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil
	}
	defer unix.Close(fd)
	n, _ := unix.Read(fd, buf)
	return buf[:max(n, 0)]
}

func number(text []byte) int64 {
	n, _ := strconv.ParseInt(string(text), 10, 64)
	return n
}
