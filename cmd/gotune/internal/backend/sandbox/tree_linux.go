//go:build !portable

package sandbox

import (
	"errors"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// A tree is the descendants of root, which is a supervisor. Most of them are in one process group.
type tree struct {
	root, group int
	// ours remembers who descends from root, so that a scan costs one listing of /proc. That never
	// changes for a process, since the root adopts its orphans.
	ours   map[int]bool
	looked time.Time
}

// cacheLife is how long ours stays valid without a scan. It is too short for a process ID to be
// reused.
const cacheLife = 3 * time.Second

// list returns the descendants.
func (t *tree) list() (pids []int) {
	before := t.ours
	if time.Since(t.looked) > cacheLife {
		before = nil
	}
	t.ours, t.looked = make(map[int]bool, len(before)), time.Now()
	all := processIDs()
	for _, pid := range all {
		if ours, known := before[pid]; known {
			t.ours[pid] = ours
		}
	}
	for _, pid := range all {
		if ours, _ := t.descends(pid); ours {
			pids = append(pids, pid)
		}
	}
	return pids
}

// descends reports whether pid descends from the root. It is not sure if an ancestor has just
// exited.
func (t *tree) descends(pid int) (ours, sure bool) {
	if ours, known := t.ours[pid]; known {
		return ours, true
	}
	s, ok := readStat(pid)
	if !ok {
		return false, false
	}
	ours, sure = s.parent == t.root, true
	if !ours && s.parent != 0 {
		ours, sure = t.descends(s.parent)
	}
	if sure {
		t.ours[pid] = ours
	}
	return ours, sure
}

// signal sends sig to each descendant once. It fails for those that are gone, or have become
// another user.
func (t *tree) signal(sig syscall.Signal) {
	_ = unix.Kill(-t.group, sig)
	t.ours = nil // a cached ID could be another process's by now
	for _, pid := range t.list() {
		if group, err := unix.Getpgid(pid); err == nil && group != t.group {
			_ = unix.Kill(pid, sig)
		}
	}
}

// await has nothing to do: the supervisor waits for its descendants as their parent.
func (*tree) await() {}

// writesFiles reports whether a descendant has a file open for writing.
func (t *tree) writesFiles() bool {
	// The root adopts its orphans, so with no child it has no descendant. That spares most runs a scan of /proc.
	if errors.Is(unix.Waitid(unix.P_ALL, 0, new(unix.Siginfo), unix.WEXITED|unix.WNOHANG|unix.WNOWAIT, nil), unix.ECHILD) {
		return false
	}
	return slices.ContainsFunc(t.list(), func(pid int) bool {
		files, _ := openForWriting(pid)
		return files
	})
}

// memory returns what the descendants hold together, and each one that runs a program of its own.
// What they may share counts once: the pages of files, which are often the same program, and those
// that a fork still has in common with its parent.
func (t *tree) memory() (rss int64, programs []program) {
	var own, shared int64
	for _, pid := range t.list() {
		if s, ok := readStat(pid); ok && s.onlyForked {
			own += forkedMemory(pid, s)
			continue
		}
		resident, files := readMemory(pid)
		own, shared = own+resident-files, max(shared, files)
		programs = append(programs, program{"/proc/" + strconv.Itoa(pid) + "/exe", resident - files, func() string { return commandLine(pid) }})
	}
	return own + shared, programs
}

func commandLine(pid int) string {
	words, _ := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/cmdline") // one that has ended has none
	return strings.ReplaceAll(string(words), "\x00", " ")
}

// forkedMemory returns what a process that has not executed anything adds to its parent's memory.
func forkedMemory(pid int, s stat) int64 {
	// Between the vfork and the exec of os/exec, the child's memory is the parent's.
	const compareMemory = 1 // KCMP_VM
	order, _, errno := unix.Syscall6(unix.SYS_KCMP, uintptr(pid), uintptr(s.parent), compareMemory, 0, 0, 0)
	if errno == 0 && order == 0 {
		return 0
	}
	if parent, _ := readStat(s.parent); errno != 0 && parent.virtual == s.virtual {
		return 0 // where kcmp is forbidden, an equal size must do
	}
	return readKey("/proc/"+strconv.Itoa(pid)+"/smaps_rollup", "Private_Dirty:") << 10
}

// usage leaves out the CPU time of orphans that have ended. The supervisor adds it to the exit.
func (t *tree) usage() Usage {
	var u Usage
	u.RSS, _ = t.memory()
	for pid, ours := range t.ours {
		if !ours {
			continue
		}
		var own unix.Timespec
		clock := int32(^pid<<3 | 2) // as clock_getcpuclockid makes it; /proc counts in hundredths of a second
		if s, ok := readStat(pid); ok && unix.ClockGettime(clock, &own) == nil {
			u.CPU += time.Duration(own.Nano()) + s.childrenCPU
		}
	}
	return u
}

// procIsOurs is false where /proc belongs to another PID namespace, and its numbers mean other
// processes.
var procIsOurs = sync.OnceValue(func() bool {
	self, _ := os.Readlink("/proc/self")
	return self == strconv.Itoa(os.Getpid())
})

func processIDs() (pids []int) {
	if !procIsOurs() {
		return nil
	}
	return numbersIn("/proc")
}

// numbersIn returns the entries of a folder that are numbers. A failure reads as none.
func numbersIn(folder string) (numbers []int) {
	fd, err := unix.Open(folder, unix.O_RDONLY|unix.O_DIRECTORY|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil
	}
	dir := os.NewFile(uintptr(fd), folder) // os.Open would also offer it to the poller
	defer dir.Close()
	names, _ := dir.Readdirnames(0)
	for _, name := range names {
		if name[0] <= '9' {
			if n, err := strconv.Atoi(name); err == nil {
				numbers = append(numbers, n)
			}
		}
	}
	return numbers
}

// systemOOMKills counts the kernel's kills for memory, in any cgroup, since it started.
func systemOOMKills() int64 { return readKey("/proc/vmstat", "oom_kill ") }

// enlarge makes a pipe as large as users may have them by default, and returns its capacity.
func enlarge(pipe uintptr) int {
	size, err := unix.FcntlInt(pipe, unix.F_SETPIPE_SZ, largePipe)
	if err != nil {
		return smallPipe
	}
	return size
}

// writtenByChildren returns the bytes that this process has written, with those of every descendant
// that has been waited for. A supervisor writes next to nothing itself while a process runs.
func writtenByChildren() Writes {
	return Writes{All: readKey("/proc/self/io", "wchar:"), Disk: readKey("/proc/self/io", "write_bytes:")}
}
