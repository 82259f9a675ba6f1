//go:build !portable

package sandbox

import (
	"bytes"
	"errors"
	"os"
	"slices"
	"strconv"
	"syscall"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// adoptsOrphans says that a supervisor becomes the parent of every descendant whose own parent is
// gone.
const adoptsOrphans = true

func becomeSupervisor() {
	_ = unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0) // without it, the process group is still ended
	// The kernel may take a second victim while the first is still dying. Let that be the
	// supervisor, which is easily replaced, and not gotune.
	_ = os.WriteFile("/proc/self/oom_score_adj", []byte("500"), 0)
	// Go raises its own limit on open files, and puts the user's back for its children in a way
	// that only the standard library can reach. An exec does so too, even one that fails.
	_ = syscall.Exec("", nil, nil)
}

func monotonic() time.Duration {
	var now unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_MONOTONIC, &now) // this clock always exists
	return time.Duration(now.Nano())
}

// spawn starts the job with fds as its stdin, stdout and stderr, and returns once the program has
// been executed.
func spawn(j *job, fds []int) (launch, origin) {
	l, began := attempt(j, fds, !emulated)
	if l.Pid == 0 || began.clock != 0 {
		return l, began
	}
	// The child died before it came to the exec.
	var status unix.WaitStatus
	_, _ = uninterrupted(func() (int, error) { return unix.Wait4(l.Pid, &status, 0, nil) })
	emulated = emulated || status.Signal() != unix.SIGKILL
	now := monotonic()
	l, began = attempt(j, fds, false)
	began.clock = max(began.clock, now) // a second such death is reported as the program's
	return l, began
}

// emulated says that a child does not survive dropping its memory, as when part of that is a CPU
// emulator's.
var emulated bool

// attempt forks a child, which first drops its copy of the supervisor's memory if drop is set.
func attempt(j *job, fds []int, drop bool) (launch, origin) {
	s, err := compose(j, fds)
	if err != nil {
		return failure("prepare a process", err), origin{}
	}
	defer s.free()
	if drop {
		s.listPrivateMemory()
	}
	// The child's end of this pipe closes at its exec, or its exit.
	var pipe [2]int
	if err := unix.Pipe2(pipe[:], unix.O_CLOEXEC); err != nil {
		return failure("make a pipe", err), origin{}
	}
	defer unix.Close(pipe[0])
	pid, errno := fork(s.plan)
	unix.Close(pipe[1])
	if errno != 0 {
		return failure("fork", errno), origin{}
	}
	_, _ = uninterrupted(func() (int, error) { return unix.Read(pipe[0], make([]byte, 1)) })
	if s.errno != 0 {
		_, _ = uninterrupted(func() (int, error) { return unix.Wait4(pid, nil, 0, nil) })
		return failure(s.steps[s.failed], s.errno), origin{}
	}
	return launch{Pid: pid}, origin{time.Duration(s.clock.Nano()), time.Duration(s.cpu.Nano()), s.written}
}

func failure(step string, err error) launch {
	l := launch{Step: step, Errno: unix.EINVAL}
	errors.As(err, &l.Errno)
	return l
}

// A script writes a plan, and the strings that its calls point to, into memory that parent and
// child share.
type script struct {
	*plan
	memory []byte
	used   int
	// steps says what each call is for.
	steps []string
	// written is the bytes that the calls write.
	written int64
}

// compose returns the script that turns a fork of the supervisor into the job's process.
func compose(j *job, fds []int) (*script, error) {
	if len(fds) != 3 {
		return nil, unix.EMFILE
	}
	const spare = 1024 // for the short strings below
	size := int(unsafe.Sizeof(plan{})) + len(j.Affinity) + spare
	for _, text := range slices.Concat([]string{j.Path, j.Dir}, j.Args, j.Env, j.Join) {
		size += len(text) + 3*word // its end, padding and pointer
	}
	memory, err := unix.Mmap(-1, 0, size, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED|unix.MAP_ANON)
	if err != nil {
		return nil, err
	}
	s := &script{plan: (*plan)(unsafe.Pointer(&memory[0])), memory: memory, used: int(unsafe.Sizeof(plan{}))}

	s.must("make a process group", unix.SYS_SETPGID, 0, 0)
	s.try(unix.SYS_PRCTL, unix.PR_SET_PDEATHSIG, uintptr(unix.SIGKILL))
	// If the machine runs out of memory after all, the kernel should take the trial and not the
	// user's work.
	s.writeFile("", "/proc/self/oom_score_adj", "1000")
	for _, file := range j.Join {
		s.writeFile("join "+file, file, "0")
	}
	if j.Affinity != nil {
		s.must("keep to the caller's CPUs", unix.SYS_SCHED_SETAFFINITY, 0, uintptr(len(j.Affinity)),
			s.put(j.Affinity))
	}
	s.writeFile("", "/proc/self/clear_refs", "5") // resets the peak RSS to the little that is left
	for to, from := range fds {
		s.must("redirect a standard stream", unix.SYS_DUP3, uintptr(from), uintptr(to))
	}
	if j.Dir != "" {
		s.must("enter "+j.Dir, unix.SYS_CHDIR, s.text(j.Dir))
	}
	s.try(unix.SYS_RT_SIGPROCMASK, unix.SIG_SETMASK, uintptr(unsafe.Pointer(&s.mask)), 0,
		unsafe.Sizeof(s.mask))
	s.try(unix.SYS_CLOCK_GETTIME, unix.CLOCK_PROCESS_CPUTIME_ID, uintptr(unsafe.Pointer(&s.cpu)))
	s.must("read the clock", unix.SYS_CLOCK_GETTIME, unix.CLOCK_MONOTONIC,
		uintptr(unsafe.Pointer(&s.clock)))
	if j.Path != "" {
		s.must("", unix.SYS_EXECVE, s.text(j.Path), s.texts(j.Args), s.texts(j.Env))
	}
	return s, nil
}

func (s *script) free() { _ = unix.Munmap(s.memory) }

// must adds a call whose failure ends the child.
func (s *script) must(step string, trap uintptr, args ...uintptr) {
	c := &s.calls[s.numCalls]
	c.trap, c.required = trap, true
	copy(c.args[:], args)
	s.numCalls, s.steps = s.numCalls+1, append(s.steps, step)
}

// try adds a call that the program can run without.
func (s *script) try(trap uintptr, args ...uintptr) {
	s.must("", trap, args...)
	s.calls[s.numCalls-1].required = false
}

// writeFile adds the calls that write text to a file, which must succeed if the step has a name.
// Calls cannot pass results on, so descriptor 0 is freed first: it is then the one that open
// returns.
func (s *script) writeFile(step, file, text string) {
	s.try(unix.SYS_CLOSE, 0)
	s.must(step, unix.SYS_OPENAT, 0, s.text(file), unix.O_WRONLY)
	s.must(step, unix.SYS_WRITE, 0, s.text(text), uintptr(len(text)))
	s.written += int64(len(text))
	s.calls[s.numCalls-2].required, s.calls[s.numCalls-1].required = step != "", step != ""
}

const word = int(unsafe.Sizeof(uintptr(0)))

// put copies data to the shared memory, with zeros after it, and returns its address.
func (s *script) put(data []byte) uintptr {
	at := s.used
	s.used += (copy(s.memory[at:], data) + word) / word * word
	return uintptr(unsafe.Pointer(&s.memory[at]))
}

func (s *script) text(text string) uintptr { return s.put([]byte(text)) }

// texts stores a list of strings as execve wants it.
func (s *script) texts(texts []string) uintptr {
	pointers := make([]uintptr, len(texts)+1)
	for i, text := range texts {
		pointers[i] = s.text(text)
	}
	return s.put(unsafe.Slice((*byte)(unsafe.Pointer(&pointers[0])), len(texts)*word))
}

// listPrivateMemory notes the mappings of which a child gets a copy. Without the list the child
// still runs, and its peak RSS is no less than the supervisor's few MiB.
func (s *script) listPrivateMemory() {
	maps, _ := os.ReadFile("/proc/self/maps")
	for line := range bytes.Lines(maps) {
		addresses, rest, _ := bytes.Cut(line, []byte(" "))
		if !bytes.HasPrefix(rest, []byte("rw-p")) || s.numSpans == len(s.spans) {
			continue
		}
		from, to, _ := bytes.Cut(addresses, []byte("-"))
		low, err1 := strconv.ParseUint(string(from), 16, 8*word)
		high, err2 := strconv.ParseUint(string(to), 16, 8*word)
		if err1 == nil && err2 == nil {
			s.spans[s.numSpans] = span{uintptr(low), uintptr(high)}
			s.numSpans++
		}
	}
}
