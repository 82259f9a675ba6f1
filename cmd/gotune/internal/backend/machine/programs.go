package machine

import (
	"context"
	"fmt"

	"github.com/gotune/gotune/cmd/gotune/internal/base/hint"
	"github.com/gotune/gotune/cmd/gotune/internal/record"
	"github.com/gotune/gotune/cmd/gotune/internal/study/sweep"
	"github.com/gotune/gotune/cmd/gotune/internal/target"
)

// notePrograms notes which program each cell runs, and refuses one that has changed since the sweep began: the
// cell's figures would be those of two programs.
func notePrograms(ctx context.Context, p record.Plan, o target.Options) error {
	hashes := map[string]string{}
	for i, c := range p.Sweep.Cells {
		path := programOf(ctx, p, c, o)
		if _, known := hashes[path]; !known {
			hashes[path] = target.Hash(path)
		}
		switch now := hashes[path]; {
		case c.Hash == "":
			p.Sweep.Cells[i].Hash = now
		case now != "" && now != c.Hash:
			return hint.With(fmt.Errorf("cannot resume: the program for %s has changed (its SHA-256 began %.8s, and now begins %.8s)",
				sweep.Varying(p.Knobs, c.Settings).Line(), c.Hash, now), "start a new sweep")
		}
	}
	return ctx.Err()
}

// programOf returns the file that a cell's build wrote, or else the one that its command names. It returns "" if
// there is none, which the cell's first run will explain.
func programOf(ctx context.Context, p record.Plan, c record.Cell, o target.Options) (path string) {
	t, settings := sweep.Trial(p, c.Settings)
	if builder, can := o.Runner.(target.Builder); can && t.Build != "" {
		if binary, err := builder.Build(ctx, t, settings); err != nil {
			return ""
		} else if binary != "" {
			return binary
		}
	}
	if _, argv := t.Apply(settings); len(argv) > 0 {
		path, _ = target.Find(argv[0], t.Dir, settings)
	}
	return path
}
