//go:build unix && (!linux || portable)

package sandbox

import (
	"os/exec"
	"strconv"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// A tree is a process group. With no /proc, a descendant that leaves the group is out of sight.
type tree struct{ root, group int }

func (t *tree) signal(sig syscall.Signal) { _ = unix.Kill(-t.group, sig) } // the group may be gone

// await gives a killed group a moment to go. Its members are not the supervisor's children, so it
// cannot wait for them.
func (t *tree) await() {
	for end := time.Now().Add(time.Second); unix.Kill(-t.group, 0) == nil && time.Now().Before(end); {
		time.Sleep(time.Millisecond)
	}
}

func (*tree) writesFiles() bool { return false }

func (t *tree) memory() (rss int64, programs []program) {
	u, programs := t.look()
	return u.RSS, programs
}

func (t *tree) usage() Usage {
	u, _ := t.look()
	return u
}

// look asks ps, the one source that these systems share. It tells a program only by the name that
// it was started under.
func (t *tree) look() (u Usage, programs []program) {
	out, _ := exec.Command("/bin/ps", "-A", "-o", "pgid=", "-o", "rss=", "-o", "time=", "-o", "args=").Output() // a failure reads as nothing
	for line := range strings.Lines(string(out)) {
		if f := strings.Fields(line); len(f) > 3 && f[0] == strconv.Itoa(t.group) {
			kib, _ := strconv.ParseInt(f[1], 10, 64)
			u.RSS += kib << 10
			path, _ := exec.LookPath(f[3]) // one that is not found is not known to be anything but Go
			programs = append(programs, program{path, kib << 10, func() string { return strings.Join(f[3:], " ") }})
			var seconds float64
			for part := range strings.SplitSeq(f[2], ":") { // as in 1:02.35 or 00:01:02
				n, _ := strconv.ParseFloat(part, 64)
				seconds = 60*seconds + n
			}
			u.CPU += time.Duration(seconds * float64(time.Second))
		}
	}
	return u, programs
}

func systemOOMKills() int64 { return 0 }

func writtenByChildren() Writes { return Writes{} }

// enlarge returns the capacity of a pipe, which these systems do not let us change.
func enlarge(uintptr) int { return smallPipe }
