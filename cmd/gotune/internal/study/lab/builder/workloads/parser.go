package main

import (
	"bytes"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"runtime"
	"sync/atomic"
)

const (
	functionsPerFile = 50
	// filesPerMiB is about how many of the file's syntax trees fill a MiB.
	filesPerMiB = 5
)

func source() []byte {
	var b bytes.Buffer
	b.WriteString("package made\n")
	for i := 0; i < functionsPerFile; i++ {
		fmt.Fprintf(&b, `
func total%d(items []item, limit int) (sum int, err error) {
	for i, it := range items {
		if it.weight > limit*%d && !it.skip {
			return sum, fail("item", i, it.name)
		}
		sum += (it.weight + i) * it.count[i%%3]
	}
	return sum, nil
}
`, i, i+1)
	}
	return b.Bytes()
}

// parse keeps a heap of syntax trees, which are dense with pointers, and replaces them one by one. The time takes in
// a last collection: without it, a large GOGC would leave its garbage unpaid for.
func parse(m *meter, size []int) error {
	text := source()
	trees := make([]atomic.Value, size[0]*filesPerMiB)
	replace := func(job int) error {
		file, err := parser.ParseFile(token.NewFileSet(), "made.go", text, 0)
		if err == nil {
			trees[job%len(trees)].Store(file)
		}
		return err
	}
	workers, jobs := runtime.GOMAXPROCS(0), size[1]*len(trees)
	if err := share(workers, len(trees), replace); err != nil {
		return err
	}
	runtime.GC()
	m.start()
	if err := share(workers, jobs, replace); err != nil {
		return err
	}
	runtime.GC()
	m.stop(jobs)

	for i := range trees {
		decls := trees[i].Load().(*ast.File).Decls
		if len(decls) != functionsPerFile {
			return fmt.Errorf("tree %d has %d functions, not %d", i, len(decls), functionsPerFile)
		}
		at := i % functionsPerFile
		if f, ok := decls[at].(*ast.FuncDecl); !ok || f.Name.Name != fmt.Sprint("total", at) || len(f.Body.List) != 2 {
			return fmt.Errorf("function %d of tree %d is not the one in the source", at, i)
		}
	}
	return nil
}
