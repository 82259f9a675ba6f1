package gobin

import (
	"debug/elf"
	"debug/gosym"
	"encoding/binary"
	"slices"
	"sort"
	"strings"
)

// A text is a binary's machine code, with its functions. It is searched without being disassembled,
// so data that looks like a call counts as one. A mistake therefore makes a program seem to change
// a setting that it does not, which is the safe side.
type text struct {
	architecture
	code    []byte
	address uint64     // of code[0]
	funcs   []function // in order
	data    [][]byte   // the sections that can hold the address of a function
}

// A function is code[start:end] of its text.
type function struct {
	name       string
	start, end int
}

// readText returns nil if the calls in a binary cannot be followed.
func readText(file *elf.File, table []byte) *text {
	section := file.Section(".text")
	m, known := architectures[file.Machine]
	is64LittleEndian := file.Class == elf.ELFCLASS64 && file.Data == elf.ELFDATA2LSB
	if !known || !is64LittleEndian || section == nil || section.Size >= m.maxCodeSize {
		return nil
	}
	t := &text{architecture: m, code: contents(section), address: section.Addr, funcs: functions(table)}
	if !t.align() {
		return nil
	}
	total := 0
	for _, s := range file.Sections {
		isData := s.Flags&(elf.SHF_ALLOC|elf.SHF_EXECINSTR) == elf.SHF_ALLOC && s.Type != elf.SHT_NOBITS
		if isData && !strings.HasSuffix(s.Name, ".gopclntab") {
			data := contents(s)
			total += len(data)
			if uint64(len(data)) != s.Size || total > maxSectionSize {
				return nil
			}
			t.data = append(t.data, data[min(int(-s.Addr%8), len(data)):])
		}
	}
	return t
}

// functions lists a table's functions, placed as if the first began the code.
func functions(table []byte) []function {
	// Package gosym makes room for as many functions as the table claims.
	if len(table) < 16 || binary.LittleEndian.Uint64(table[8:]) > uint64(len(table)/32) {
		return nil
	}
	symbols, err := gosym.NewTable(nil, gosym.NewLineTable(table, 0))
	if err != nil {
		return nil
	}
	var funcs []function
	last := 0
	for _, f := range symbols.Funcs {
		first := symbols.Funcs[0].Entry
		start, end := int(f.Entry-first), int(f.End-first)
		if start < last || end < start {
			return nil
		}
		funcs = append(funcs, function{f.Name, start, end})
		last = end
	}
	return funcs
}

// knownCalls are calls that every Go runtime has.
var knownCalls = [][2]string{
	{"runtime.main", "runtime.gcenable"},
	{"runtime.schedinit", "runtime.mallocinit"},
	{"runtime.schedinit", "runtime.procresize"},
}

// align shifts the functions to their true offsets, which are higher if C code was linked in before
// them. It looks for the shift at which all knownCalls are found. Finding one also proves that the
// table and the code have been read correctly.
func (t *text) align() bool {
	var pairs [][2]function
	for _, names := range knownCalls {
		callers, callees := t.named(names[0]), t.named(names[1])
		if len(callers) == 0 || len(callees) == 0 {
			return false
		}
		pairs = append(pairs, [2]function{callers[0], callees[0]})
	}
	const functionAlignment = 16
	for shift := 0; shift <= len(t.code)-t.funcs[len(t.funcs)-1].end; shift += functionAlignment {
		missing := func(pair [2]function) bool {
			caller, callee := pair[0], pair[1].start+shift
			return t.calls(caller.start+shift, caller.end+shift, callee) == nil
		}
		if slices.ContainsFunc(pairs, missing) {
			continue
		}
		for i := range t.funcs {
			t.funcs[i].start += shift
			t.funcs[i].end += shift
		}
		return true
	}
	return false
}

func (t *text) named(names ...string) []function {
	var found []function
	for _, f := range t.funcs {
		if slices.Contains(names, f.name) {
			found = append(found, f)
		}
	}
	return found
}

// at returns the function that holds an offset, if any.
func (t *text) at(offset int) (function, bool) {
	i := sort.Search(len(t.funcs), func(i int) bool { return t.funcs[i].end > offset })
	if i == len(t.funcs) || offset < t.funcs[i].start {
		return function{}, false
	}
	return t.funcs[i], true
}

// calls returns the offsets in code[start:end] that call or jump to callee.
func (t *text) calls(start, end, callee int) []int {
	var offsets []int
	for at := start; at < end; at += t.step {
		if to, ok := t.target(t.code, at); ok && to == callee {
			offsets = append(offsets, at)
		}
	}
	return offsets
}

// jumpsInto reports whether a function may jump to an offset in it from first to last.
func (t *text) jumpsInto(f function, first, last int) bool {
	for at := f.start; at < f.end; at += t.step {
		to, ok := t.target(t.code, at)
		if !ok {
			continue
		}
		if to >= first && to <= last {
			return true
		}
		const shortJump = 130 // bytes; a longer one to a function's start is a real call
		if callee, ok := t.at(to); ok && callee.start == to && max(to-at, at-to) > shortJump {
			at += t.call - t.step // skip its operand, which might look like a jump
		}
	}
	return false
}

// uses reports whether the program's own code may call one of the functions, other than with one of
// the constants.
func (t *text) uses(names []string, constants []int) bool {
	for _, callee := range t.named(names...) {
		if t.pointsInto(callee.start, callee.start) { // as a function value does
			return true
		}
		for _, call := range t.calls(0, len(t.code), callee.start) {
			caller, isGo := t.at(call)
			if isGo && !isKnownCaller(caller.name) && !t.hasConstantArgument(caller, call, constants) {
				return true
			}
		}
	}
	return false
}

// hasConstantArgument reports whether a call is sure to have one of the constants as its argument:
// it follows the instruction that loads it, and no other path joins in between.
func (t *text) hasConstantArgument(caller function, call int, constants []int) bool {
	return slices.ContainsFunc(constants, func(value int) bool {
		length := t.loadAtEnd(t.code[caller.start:call], value)
		first := call - length + 1
		return length > 0 && !t.jumpsInto(caller, first, call) && !t.pointsInto(first, call)
	})
}

// pointsInto reports whether the data holds the address of an offset from first to last, as a
// switch's table may.
func (t *text) pointsInto(first, last int) bool {
	for _, data := range t.data {
		for ; len(data) >= 8; data = data[8:] {
			offset := binary.LittleEndian.Uint64(data) - t.address
			if offset >= uint64(first) && offset <= uint64(last) {
				return true
			}
		}
	}
	return false
}

// isKnownCaller reports whether a function belongs to a part of the standard library that changes
// no setting of its own accord, or to a library that [Linked] names.
func isKnownCaller(name string) bool {
	standard := []string{"runtime.", "runtime/", "sync.", "net/http/pprof."}
	libraries := []string{
		"/gotune/internal/govern.", "/gotune/maxprocs.", "/automaxprocs/maxprocs.", "/automemlimit/memlimit.",
	}
	name, _, _ = strings.Cut(name, "[") // type arguments name other packages
	return slices.ContainsFunc(standard, func(p string) bool { return strings.HasPrefix(name, p) }) ||
		slices.ContainsFunc(libraries, func(p string) bool { return strings.Contains(name, p) })
}
