package gobin

import (
	"bytes"
	"debug/elf"
	"io"
	"os"
	"slices"
)

// Linked says which of the ways to change the settings from inside are in a binary. The linker drops functions that
// nothing calls, so one that is there is at least reachable.
type Linked struct {
	// Unreadable says that the binary's functions could not be listed, so that nothing else here is known.
	Unreadable bool

	Auto         bool // gotune's blank import
	Apply        bool // gotune.Apply
	MaxProcs     bool // automaxprocs's maxprocs.Set
	OwnMaxProcs  bool // gotune's maxprocs.Set
	AutoMemLimit bool

	// These are the options of those libraries, by what they change.
	ProcsOptions, MemoryOptions, Adaptive bool

	ReadsProfile bool // from GOTUNE_PROFILE
	LoadsProfile bool // of the program's own choice

	// These say that code outside those libraries may do so. A call that only reads the setting does not count.
	SetsMaxProcs, SetsMemoryLimit, SetsGCPercent, Collects bool
}

// ReadLinked looks through the functions of an ELF binary, which even a stripped one lists for its tracebacks.
func ReadLinked(binary io.ReaderAt) Linked {
	file, table := functionTable(binary)
	has := func(names ...string) bool {
		return slices.ContainsFunc(names, func(name string) bool { return bytes.Contains(table, []byte(name)) })
	}
	if !has("runtime.main\x00") {
		return Linked{Unreadable: true}
	}
	l := Linked{
		Auto:         has("/gotune/auto.init"),
		Apply:        has("/gotune.Apply\x00"),
		MaxProcs:     has("/automaxprocs/maxprocs.Set\x00"),
		OwnMaxProcs:  has("/gotune/maxprocs.Set\x00"),
		AutoMemLimit: has("/automemlimit/memlimit.Set"),
		ReadsProfile: has("/gotune/profile.init"),
		LoadsProfile: has("/gotune/profile.Load\x00", "/gotune/profile.Use\x00"),
	}
	// An option that was inlined leaves a closure, named after its caller and itself.
	l.ProcsOptions = has("/maxprocs.Min", "/maxprocs.RoundQuotaFunc") ||
		l.Apply && has(".WithRounding", ".WithMinProcs", ".WithoutMaxProcs")
	l.MemoryOptions = has("/memlimit.WithRatio", "/memlimit.WithProvider") ||
		l.Apply && has(".WithMemoryRatio", ".WithMemoryReserve", ".WithMemoryBudget", ".WithoutMemoryLimit")
	l.Adaptive = l.Apply && has(".WithAdaptiveGC", ".WithGCTarget")

	text := readText(file, table)
	// reading are the arguments with which a call changes nothing.
	uses := func(reading []int, names ...string) bool {
		switch {
		case has("\x00plugin.lastmoduleinit\x00"): // it can load a plugin, which can call anything
			return true
		case text == nil:
			return slices.ContainsFunc(names, func(name string) bool { return has(name + "\x00") })
		}
		return text.uses(names, reading)
	}
	// The functions of runtime/debug are mostly inlined, which leaves a call of the runtime's part.
	l.SetsMaxProcs = uses([]int{0, -1}, "runtime.GOMAXPROCS") || uses(nil, "runtime.SetDefaultGOMAXPROCS")
	l.SetsMemoryLimit = uses([]int{-1}, "runtime/debug.SetMemoryLimit", "runtime/debug.setMemoryLimit")
	l.SetsGCPercent = uses(nil, "runtime/debug.SetGCPercent", "runtime/debug.setGCPercent")
	l.Collects = uses(nil, "runtime.GC", "runtime/debug.FreeOSMemory", "runtime/debug.freeOSMemory")
	return l
}

// MaySetLimit reports whether the program in a file may set a memory limit in its own code, and so override GOMEMLIMIT.
// One that cannot be read may.
func MaySetLimit(path string) bool {
	f, err := os.Open(path)
	if err != nil {
		return true
	}
	defer f.Close()
	linked := ReadLinked(f)
	return linked.Unreadable || linked.SetsMemoryLimit
}

// LacksLibrary reports whether the file is known to be a Go program in which nothing starts gotune's library.
func LacksLibrary(path string) bool {
	f, err := os.Open(path)
	if err != nil {
		return false
	}
	defer f.Close()
	_, names := functionTable(f)
	return bytes.Contains(names, []byte("runtime.main\x00")) && !bytes.Contains(names, []byte("/gotune/internal/govern.(*Governor).pass"))
}

// functionTable returns the runtime's table of functions, perhaps with other data after it, or nil.
func functionTable(binary io.ReaderAt) (*elf.File, []byte) {
	file, err := elf.NewFile(binary)
	if err != nil {
		return nil, nil
	}
	for _, name := range []string{".gopclntab", ".data.rel.ro.gopclntab"} {
		if section := file.Section(name); section != nil {
			return file, contents(section)
		}
	}
	// An external linker merges the table of a position-independent build into other data. It starts with a number
	// for its version, two zeros, and the sizes of an instruction and of a pointer.
	data := contents(file.Section(".data.rel.ro"))
	for at := 0; at+8 <= len(data); at += 4 {
		head := data[at : at+8]
		if file.ByteOrder.Uint32(head)>>4 == 0xfffffff && head[4] == 0 && head[5] == 0 &&
			slices.Contains([]byte{1, 2, 4}, head[6]) && slices.Contains([]byte{4, 8}, head[7]) {
			return file, data[at:]
		}
	}
	return file, nil
}

// mostBytes is more code, and more data, than the largest programs have. It is for a file that lies.
const mostBytes = 512 << 20

// contents returns all of a section, or nil.
func contents(section *elf.Section) []byte {
	if section == nil || section.Size > mostBytes {
		return nil
	}
	data, err := section.Data()
	if err != nil {
		return nil
	}
	return data
}
