package gobin

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"slices"
	"strings"
)

// An architecture holds as much of an instruction set as it takes to find a call and its argument.
type architecture struct {
	step        int    // instructions start at multiples of it
	call        int    // the length of a call
	maxCodeSize uint64 // the size of code from which calls may be indirect

	// target returns where the instruction at an offset goes, if it is a direct call or jump.
	target func(code []byte, at int) (to int, ok bool)

	// loads are the instructions that make a constant the first argument, and nops those that pad.
	loads map[int][]string
	nops  []string
}

var architectures = map[elf.Machine]architecture{
	elf.EM_X86_64: {
		step: 1, call: 5, maxCodeSize: 1 << 31, target: targetAMD64,
		loads: map[int][]string{ // into AX, and before Go 1.17 onto the stack
			0:  {"\x31\xc0", "\xb8\x00\x00\x00\x00", "\x48\xc7\x04\x24\x00\x00\x00\x00"},
			-1: {"\x48\xc7\xc0\xff\xff\xff\xff", "\x48\xc7\x04\x24\xff\xff\xff\xff"},
		},
		nops: []string{
			"\x66\x0f\x1f\x84\x00\x00\x00\x00\x00", "\x0f\x1f\x84\x00\x00\x00\x00\x00", "\x0f\x1f\x80\x00\x00\x00\x00",
			"\x66\x0f\x1f\x44\x00\x00", "\x0f\x1f\x44\x00\x00", "\x0f\x1f\x40\x00", "\x0f\x1f\x00", "\x66\x90", "\x90",
		},
	},
	elf.EM_AARCH64: {
		step: 4, call: 4, maxCodeSize: 1 << 26, target: targetARM64,
		loads: map[int][]string{0: {"\xe0\x03\x1f\xaa", "\x00\x00\x80\xd2"}, -1: {"\x00\x00\x80\x92"}},
		nops:  []string{"\x1f\x20\x03\xd5"},
	},
}

// loadAtEnd returns the length of the instructions that end code, if they make value the first
// argument; otherwise 0.
func (m architecture) loadAtEnd(code []byte, value int) int {
	rest := code
	ends := func(instruction string) bool { return bytes.HasSuffix(rest, []byte(instruction)) }
	for {
		i := slices.IndexFunc(m.nops, ends)
		if i < 0 {
			break
		}
		rest = rest[:len(rest)-len(m.nops[i])]
	}
	const clearR8 = "\x45\x31\xc0" // it ends as the instruction that clears AX does
	if i := slices.IndexFunc(m.loads[value], ends); i >= 0 && !ends(clearR8) {
		return len(code) - len(rest) + len(m.loads[value][i])
	}
	return 0
}

func targetAMD64(code []byte, at int) (int, bool) {
	const moves = "\x89\x8b\x8d\x10\x11" // MOV, LEA and MOVUPS
	op := code[at]
	switch {
	case op&0xf7 == 0x74 && at > 0 && at+1 < len(code) && code[at+1] == 0x24 &&
		strings.IndexByte(moves, code[at-1]) >= 0:
		return 0, false // an operand on the stack, which is far too common to be taken for a jump
	case (op == 0xeb || op&0xf0 == 0x70) && at+2 <= len(code): // JMP and Jcc, by a byte
		return at + 2 + int(int8(code[at+1])), true
	case (op == 0xe8 || op == 0xe9 || op&0xf0 == 0x80 && at > 0 && code[at-1] == 0x0f) &&
		at+5 <= len(code): // CALL, JMP, Jcc
		return at + 5 + int(int32(binary.LittleEndian.Uint32(code[at+1:]))), true
	}
	return 0, false
}

func targetARM64(code []byte, at int) (int, bool) {
	if at+4 > len(code) {
		return 0, false
	}
	word := binary.LittleEndian.Uint32(code[at:])
	by := func(lowest, bits int) int { return at + 4*int(int32(word<<(32-lowest-bits))>>(32-bits)) }
	switch {
	case word&0x7c000000 == 0x14000000: // B and BL
		return by(0, 26), true
	case word&0xff000000 == 0x54000000, word&0x7e000000 == 0x34000000: // B.cond, CBZ and CBNZ
		return by(5, 19), true
	case word&0x7e000000 == 0x36000000: // TBZ and TBNZ
		return by(5, 14), true
	}
	return 0, false
}
