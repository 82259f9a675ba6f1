package gobin

import (
	"debug/elf"
	"debug/gosym"
	"encoding/binary"
	"slices"
	"sort"
	"strings"
)

// A text is a binary's machine code, with the functions in it. It is searched without being disassembled, so data that
// looks like a call counts as one: mistakes lean toward a program that seems to do more than it does.
type text struct {
	machine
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
	m, known := machines[file.Machine]
	if !known || section == nil || section.Size >= m.reach || file.Class != elf.ELFCLASS64 || file.Data != elf.ELFDATA2LSB {
		return nil
	}
	t := &text{machine: m, code: contents(section), address: section.Addr, funcs: functions(table)}
	if !t.align() {
		return nil
	}
	total := 0
	for _, s := range file.Sections {
		if s.Flags&(elf.SHF_ALLOC|elf.SHF_EXECINSTR) == elf.SHF_ALLOC && s.Type != elf.SHT_NOBITS && !strings.HasSuffix(s.Name, ".gopclntab") {
			data := contents(s)
			if total += len(data); uint64(len(data)) != s.Size || total > mostBytes {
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
		funcs, last = append(funcs, function{f.Name, start, end}), end
	}
	return funcs
}

// landmarks are calls that every Go runtime has.
var landmarks = [][2]string{
	{"runtime.main", "runtime.gcenable"}, {"runtime.schedinit", "runtime.mallocinit"}, {"runtime.schedinit", "runtime.procresize"},
}

// align moves the functions to where they are, which is after some C code if that was linked in. It is the place at
// which all the landmarks are found, and so is also proof that the table and the code have been understood.
func (t *text) align() bool {
	var pairs [][2]function
	for _, names := range landmarks {
		callers, callees := t.named(names[0]), t.named(names[1])
		if len(callers) == 0 || len(callees) == 0 {
			return false
		}
		pairs = append(pairs, [2]function{callers[0], callees[0]})
	}
	const functionAlignment = 16
	for shift := 0; shift <= len(t.code)-t.funcs[len(t.funcs)-1].end; shift += functionAlignment {
		lost := func(pair [2]function) bool {
			caller, callee := pair[0], pair[1].start+shift
			return t.calls(caller.start+shift, caller.end+shift, callee) == nil
		}
		if slices.ContainsFunc(pairs, lost) {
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

// at returns the function that holds a place, if any.
func (t *text) at(place int) (function, bool) {
	i := sort.Search(len(t.funcs), func(i int) bool { return t.funcs[i].end > place })
	if i == len(t.funcs) || place < t.funcs[i].start {
		return function{}, false
	}
	return t.funcs[i], true
}

// calls returns the places in code[start:end] that call or jump to callee.
func (t *text) calls(start, end, callee int) []int {
	var places []int
	for at := start; at < end; at += t.step {
		if to, ok := t.target(t.code, at); ok && to == callee {
			places = append(places, at)
		}
	}
	return places
}

// jumpsInto reports whether a function may jump to a place in it from first to last.
func (t *text) jumpsInto(f function, first, last int) bool {
	for at := f.start; at < f.end; at += t.step {
		to, ok := t.target(t.code, at)
		if !ok {
			continue
		}
		if to >= first && to <= last {
			return true
		}
		const shortJump = 130 // bytes; what lands further off on a function's start is no accident
		if callee, ok := t.at(to); ok && callee.start == to && max(to-at, at-to) > shortJump {
			at += t.call - t.step // or its operand might be taken for a jump
		}
	}
	return false
}

// uses reports whether the program's own code may call one of the functions, other than with one of the constants.
func (t *text) uses(names []string, constants []int) bool {
	for _, callee := range t.named(names...) {
		if t.pointsInto(callee.start, callee.start) { // as a function value does
			return true
		}
		for _, call := range t.calls(0, len(t.code), callee.start) {
			if caller, isGo := t.at(call); isGo && !accountedFor(caller.name) && !t.passes(caller, call, constants) {
				return true
			}
		}
	}
	return false
}

// passes reports whether a call is sure to have one of the constants as its argument: it follows the instruction that
// loads it, and no other path joins in between.
func (t *text) passes(caller function, call int, constants []int) bool {
	return slices.ContainsFunc(constants, func(value int) bool {
		length := t.loadAtEnd(t.code[caller.start:call], value)
		first := call - length + 1
		return length > 0 && !t.jumpsInto(caller, first, call) && !t.pointsInto(first, call)
	})
}

// pointsInto reports whether the data holds the address of a place from first to last, as a switch's table may.
func (t *text) pointsInto(first, last int) bool {
	for _, data := range t.data {
		for ; len(data) >= 8; data = data[8:] {
			if place := binary.LittleEndian.Uint64(data) - t.address; place >= uint64(first) && place <= uint64(last) {
				return true
			}
		}
	}
	return false
}

// accountedFor reports whether a function belongs to a part of the standard library that changes no setting of its own
// accord, or to a library that [Linked] names.
func accountedFor(name string) bool {
	standard := []string{"runtime.", "runtime/", "sync.", "net/http/pprof."}
	libraries := []string{"/gotune/internal/govern.", "/gotune/maxprocs.", "/automaxprocs/maxprocs.", "/automemlimit/memlimit."}
	name, _, _ = strings.Cut(name, "[") // type arguments name other packages
	return slices.ContainsFunc(standard, func(p string) bool { return strings.HasPrefix(name, p) }) ||
		slices.ContainsFunc(libraries, func(p string) bool { return strings.Contains(name, p) })
}
