package sides

import (
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/gotune/gotune/cmd/gotune/internal/base/hint"
	"github.com/gotune/gotune/cmd/gotune/internal/inspect/gobin"
	"github.com/gotune/gotune/cmd/gotune/internal/record"
	"github.com/gotune/gotune/cmd/gotune/internal/target"
)

// binaryPath returns the file for one layout of a side's program with that index, and makes its folder.
func (p *preparation) binaryPath(side record.SideName, layout, index int) (string, error) {
	name := "program"
	switch a, b := filepath.Base(p.Old.Path), filepath.Base(p.New.Path); {
	case p.Old.Path != "" && a == b: // a program may go by the name that it is called with
		name = a
	case p.plan.Target.Benchmark != nil:
		name += ".test"
	}
	dir := filepath.Join(p.sideDir(side), "bin", fmt.Sprintf("%02d", layout), fmt.Sprint(index))
	return filepath.Join(dir, name), os.MkdirAll(dir, 0o700)
}

// addLayout notes a file as the next layout of b.
func addLayout(b *record.Build, file string) {
	if info, err := gobin.Read(file); err == nil {
		b.GoVersion = info.GoVersion
	}
	b.Layouts = append(b.Layouts, record.Layout{Path: file, Hash: target.Hash(file)})
}

// linkProgram gives a program of the user's a name like the other side's. A link leaves it where it finds its own
// files. A script finds them by the name that it is called with, so it keeps that.
func (p *preparation) linkProgram(name record.SideName) error {
	side := p.Side(name)
	file := side.Path
	if _, err := os.Stat(file); err != nil {
		return hint.With(fmt.Errorf("the %s side is gone: %w", name, err), "put it back, or start a new comparison")
	}
	if !isScript(file) {
		var err error
		if file, err = p.binaryPath(name, 0, 0); err != nil {
			return err
		}
		if err := os.Symlink(side.Path, file); err != nil {
			return err
		}
	}
	side.Builds = make([]record.Build, 1)
	if p.plan.Target.Benchmark != nil {
		side.Builds[0].Dir = p.plan.Target.LineDir()
	}
	addLayout(&side.Builds[0], file)
	return nil
}

func isScript(file string) bool {
	f, err := os.Open(file)
	if err != nil {
		return false // it need not be readable
	}
	defer f.Close()
	var start [2]byte
	_, err = io.ReadFull(f, start[:])
	return err == nil && string(start[:]) == "#!"
}
