package bench

import (
	"bytes"
	"context"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/gotune/gotune/cmd/gotune/internal/backend/sandbox"
	"github.com/gotune/gotune/cmd/gotune/internal/base/hint"
	"github.com/gotune/gotune/cmd/gotune/internal/base/shell"
	"github.com/gotune/gotune/cmd/gotune/internal/target"
)

// noMatch says why the pattern found nothing, and what there is to choose from.
func (c calibration) noMatch(ctx context.Context) error {
	g, err := openGo(c.Target, c.Settings)
	if err != nil {
		return err
	}
	defer g.Close()
	all, err := c.listBenchmarks(ctx, g.Sandbox)
	if err != nil {
		return err
	}
	b, cause := *c.Target.Benchmark, ""
	switch top, err := topLevel(b.Pattern); {
	case err != nil || !slices.ContainsFunc(all, top.MatchString):
		cause = likelyCause(ctx, g, b)
	case top.String() == b.Pattern:
		return hint.Usage(hint.With(fmt.Errorf("every benchmark that matches %s was skipped", shell.Quote(b.Pattern)),
			"see why with: %s -v", c.Target.Repeat(c.Settings)))
	default:
		wider := b
		wider.Pattern = top.String()
		parents := calibration{Prepared: &target.Prepared{Target: c.Target}, Options: c.Options}
		parents.Target.Benchmark = &wider
		if r, err := parents.try(ctx); err == nil && len(r.Cases) > 0 {
			all = slices.Sorted(maps.Keys(r.Cases))
		}
	}
	near := hint.Nearest("Benchmark"+strings.TrimPrefix(strings.Trim(b.Pattern, "^$"), "Benchmark"), all)
	err = fmt.Errorf("no benchmark matches %s", shell.Quote(b.Pattern))
	switch {
	case cause != "":
		err = hint.With(err, "%s", cause)
	case len(all) == 0:
		err = hint.With(err, "the package in %s has no benchmarks; name another after the pattern", c.Target.Dir)
	case near != "":
		err = hint.With(err, "did you mean %s?", near)
	}
	if len(all) > 0 {
		err = hint.With(err, "there are: %s", someOf(all))
	}
	return hint.Usage(err)
}

// listBenchmarks returns the top-level benchmarks of the test binary, without running them.
func (c calibration) listBenchmarks(ctx context.Context, box *sandbox.Sandbox) (names []string, err error) {
	var out bytes.Buffer
	binary := c.Target.Command[0]
	env, _ := c.Target.Apply(c.Settings)
	_, err = box.Run(ctx, sandbox.Config{
		Path: binary, Args: []string{binary, "-test.list=^Benchmark"}, Env: append(os.Environ(), env...),
		Dir: c.Target.Dir, Stdout: &out, Timeout: c.Timeout,
	})
	for word := range strings.FieldsSeq(out.String()) {
		if strings.HasPrefix(word, "Benchmark") {
			names = append(names, word)
		}
	}
	return names, err
}
