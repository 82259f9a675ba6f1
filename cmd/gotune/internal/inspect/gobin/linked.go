package gobin

import (
	"bytes"
	"debug/elf"
	"io"
	"os"
	"slices"
	"sync"
)

// Linked says which ways of changing the runtime's settings from inside are linked into a binary.
// The linker drops functions that nothing calls, so a function that is present is at least
// reachable.
type Linked struct {
	// Unreadable says that the binary's functions could not be listed, so that nothing else here is
	// known.
	Unreadable bool

	Auto         bool // the blank import of gotune/auto
	Apply        bool // gotune.Apply
	MaxProcs     bool // automaxprocs's maxprocs.Set
	OwnMaxProcs  bool // gotune's maxprocs.Set
	AutoMemLimit bool // automemlimit's memlimit.Set...

	// These say that one of those libraries is given options, by the setting that the options
	// change.
	ProcsOptions, MemoryOptions, Adaptive bool

	ReadsProfile bool // the program applies the profile that GOTUNE_PROFILE names
	LoadsProfile bool // the program applies a profile of its own choice

	// These say that code outside those libraries may change a setting, or start a collection. A
	// call that only reads a setting does not count.
	SetsMaxProcs, SetsMemoryLimit, SetsGCPercent, Collects bool
}

// ReadLinked looks through the functions of an ELF binary. Even a stripped binary lists them, for
// its tracebacks.
func ReadLinked(binary io.ReaderAt) Linked {
	s := readSymbols(binary)
	if s == nil {
		return Linked{Unreadable: true}
	}
	l := Linked{
		Auto:         s.has("/gotune/auto.init"),
		Apply:        s.has("/gotune.Apply\x00"),
		MaxProcs:     s.has("/automaxprocs/maxprocs.Set\x00"),
		OwnMaxProcs:  s.has("/gotune/maxprocs.Set\x00"),
		AutoMemLimit: s.has("/automemlimit/memlimit.Set"),
		ReadsProfile: s.has("/gotune/profile.init"),
		LoadsProfile: s.has("/gotune/profile.Load\x00", "/gotune/profile.Use\x00"),

		SetsMaxProcs:    s.calls([]int{0, -1}, "runtime.GOMAXPROCS") || s.calls(nil, "runtime.SetDefaultGOMAXPROCS"),
		SetsMemoryLimit: s.setsMemoryLimit(),
		// The functions of runtime/debug are mostly inlined, which leaves calls of the unexported
		// ones.
		SetsGCPercent: s.calls(nil, "runtime/debug.SetGCPercent", "runtime/debug.setGCPercent"),
		Collects:      s.calls(nil, "runtime.GC", "runtime/debug.FreeOSMemory", "runtime/debug.freeOSMemory"),
	}
	// An option that was inlined leaves a closure, named after its caller and itself.
	l.ProcsOptions = s.has("/maxprocs.Min", "/maxprocs.RoundQuotaFunc") ||
		l.Apply && s.has(".WithRounding", ".WithMinProcs", ".WithoutMaxProcs")
	l.MemoryOptions = s.has("/memlimit.WithRatio", "/memlimit.WithProvider") ||
		l.Apply && s.has(".WithMemoryRatio", ".WithMemoryReserve", ".WithMemoryBudget", ".WithoutMemoryLimit")
	l.Adaptive = l.Apply && s.has(".WithAdaptiveGC", ".WithGCTarget")
	return l
}

// Scan reports what [LacksLibrary] does, and whether the program's own code may set a memory limit,
// which would override GOMEMLIMIT. A program that cannot be read may set one.
func Scan(path string) (lacksLibrary, maySetLimit bool) {
	f, err := os.Open(path)
	if err != nil {
		return false, true
	}
	defer f.Close()
	s := readSymbols(f)
	if s == nil {
		return false, true
	}
	return s.lacksLibrary(), s.setsMemoryLimit()
}

// LacksLibrary reports whether the file is known to be a Go program in which nothing starts
// gotune's library.
func LacksLibrary(path string) bool {
	f, err := os.Open(path)
	if err != nil {
		return false
	}
	defer f.Close()
	s := readSymbols(f)
	return s != nil && s.lacksLibrary()
}

// symbols are the functions of a Go binary.
type symbols struct {
	// table is the runtime's function table, in which each name ends in a zero byte.
	table []byte
	// text reads the machine code when it is first needed. It returns nil if the calls in it cannot
	// be followed.
	text func() *text
}

// readSymbols returns nil if the binary's functions cannot be listed.
func readSymbols(binary io.ReaderAt) *symbols {
	file, table := functionTable(binary)
	s := &symbols{table, sync.OnceValue(func() *text { return readText(file, table) })}
	if !s.has("runtime.main\x00") {
		return nil
	}
	return s
}

// has reports whether some function's name contains one of the parts.
func (s *symbols) has(parts ...string) bool {
	return slices.ContainsFunc(parts, func(part string) bool {
		return bytes.Contains(s.table, []byte(part))
	})
}

// calls reports whether the program's own code may call one of the named functions. Calls with one
// of the readOnly arguments do not count.
func (s *symbols) calls(readOnly []int, names ...string) bool {
	switch {
	case s.has("\x00plugin.lastmoduleinit\x00"): // it can load a plugin, which can call anything
		return true
	case !slices.ContainsFunc(names, func(name string) bool { return s.has(name + "\x00") }):
		return false
	}
	return s.text() == nil || s.text().uses(names, readOnly)
}

func (s *symbols) setsMemoryLimit() bool {
	return s.calls([]int{-1}, "runtime/debug.SetMemoryLimit", "runtime/debug.setMemoryLimit")
}

// lacksLibrary looks for the one function through which the library applies any setting. Programs keep
// the library that they were built with, so every name that a release has given it counts.
func (s *symbols) lacksLibrary() bool {
	const governor = "/gotune/internal/govern.(*Governor)."
	return !s.has(governor+"reconcile") && !s.has(governor+"pass")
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
	// An external linker merges the table of a position-independent build into other data. It
	// starts with a number for its version, two zeros, and the sizes of an instruction and of a
	// pointer.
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

// maxSectionSize is more code, and more data, than the largest programs have. It guards against a
// corrupt file.
const maxSectionSize = 512 << 20

// contents returns all of a section, or nil.
func contents(section *elf.Section) []byte {
	if section == nil || section.Size > maxSectionSize {
		return nil
	}
	data, err := section.Data()
	if err != nil {
		return nil
	}
	return data
}
