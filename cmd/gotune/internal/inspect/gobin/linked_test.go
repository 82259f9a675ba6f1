package gobin

import (
	"bytes"
	"debug/elf"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

// build compiles the programs in testdata for Linux, stripped, and returns a function that reads
// one.
func build(t *testing.T, arch, programs string, flags ...string) func(name string) []byte {
	t.Helper()
	dir := t.TempDir()
	cmd := exec.Command("go", append(append([]string{"build", "-ldflags=-s -w", "-o", dir}, flags...), "./"+programs)...)
	cmd.Dir, cmd.Env = "testdata", append(os.Environ(), "GOOS=linux", "GOARCH="+arch, "CGO_ENABLED=0")
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	return func(name string) []byte {
		binary, err := os.ReadFile(filepath.Join(dir, name))
		if err != nil {
			t.Fatal(err)
		}
		return binary
	}
}

func TestReadLinked(t *testing.T) {
	for _, how := range [][]string{{"amd64"}, {"arm64"}, {"amd64", "-buildmode=pie"}} {
		program := build(t, how[0], "...", how[1:]...)
		for name, want := range map[string]Linked{
			"reads":  {},
			"sets":   {SetsMaxProcs: true, SetsMemoryLimit: true, SetsGCPercent: true, Collects: true},
			"joins":  {SetsMaxProcs: true, SetsMemoryLimit: true},
			"values": {SetsMaxProcs: true, SetsGCPercent: true},
			"options": {
				Auto: true, Apply: true, OwnMaxProcs: true, ProcsOptions: true, MemoryOptions: true, Adaptive: true,
				ReadsProfile: true, LoadsProfile: true,
			},
		} {
			if got := ReadLinked(bytes.NewReader(program(name))); got != want {
				t.Errorf("%s for %s: got %+v", name, how, got)
			}
		}
	}
}

func TestWhatCannotBeReadIsNotTakenForAbsent(t *testing.T) {
	binary := build(t, "amd64", "reads")("reads")
	file, err := elf.NewFile(bytes.NewReader(binary))
	if err != nil {
		t.Fatal(err)
	}
	wiped := func(section string) []byte {
		s, damaged := file.Section(section), bytes.Clone(binary)
		clear(damaged[s.Offset:][:s.Size])
		return damaged
	}
	otherMachine := bytes.Clone(binary)
	otherMachine[18] = byte(elf.EM_RISCV)
	byName := Linked{SetsMaxProcs: true, SetsMemoryLimit: true}
	for name, test := range map[string]struct {
		binary []byte
		want   Linked
	}{
		"a script":        {[]byte("#!/bin/sh"), Linked{Unreadable: true}},
		"no table":        {wiped(".gopclntab"), Linked{Unreadable: true}},
		"no code":         {wiped(".text"), byName},
		"another machine": {otherMachine, byName},
	} {
		if got := ReadLinked(bytes.NewReader(test.binary)); got != test.want {
			t.Errorf("%s: got %+v", name, got)
		}
	}
}

func TestScan(t *testing.T) {
	program := build(t, "amd64", "...")
	for name, test := range map[string]struct {
		binary             []byte
		lacksLibrary, sets bool
	}{
		"reads":    {program("reads"), true, false},
		"sets":     {program("sets"), true, true},
		"options":  {program("options"), false, false},
		"a script": {[]byte("#!/bin/sh"), false, true},
		// The same length keeps the binary's offsets.
		"the library of 544eae3": {bytes.ReplaceAll(program("options"), []byte(").reconcile"), []byte(").pass\x00\x00\x00\x00\x00")), false, false},
	} {
		path := filepath.Join(t.TempDir(), "program")
		if err := os.WriteFile(path, test.binary, 0o600); err != nil {
			t.Fatal(err)
		}
		lacks, sets := Scan(path)
		if lacks != test.lacksLibrary || sets != test.sets || LacksLibrary(path) != lacks {
			t.Errorf("%s: lacks the library: %v, may set a limit: %v", name, lacks, sets)
		}
	}
}
