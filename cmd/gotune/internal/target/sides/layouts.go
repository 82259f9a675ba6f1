package sides

import (
	"cmp"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/gotune/gotune/cmd/gotune/internal/record"
)

// fewestLayouts is how many are made however slow the links are. Fewer would say too little of their spread.
const fewestLayouts = 6

//go:embed link.sh
var linkScript []byte

// errNotShuffled means that a build went well, but did not give a new layout.
var errNotShuffled = errors.New("the build did not shuffle its program")

// buildAll builds both sides, in several layouts if it can. Both are shuffled or neither is: the linker's own order
// keeps related functions close, which may be faster.
func (p *preparation) buildAll(ctx context.Context) error {
	wanted := p.Layouts
	if wanted == 1 || !p.Old.FromSource() || !p.New.FromSource() {
		return p.buildPlain(ctx)
	}
	if err := p.start(ctx); err != nil {
		return err
	}
	if err := p.buildShuffled(ctx, wanted); err == nil || ctx.Err() != nil {
		return cmp.Or(ctx.Err(), err)
	}
	// If the source is at fault, this fails too, and says so in the user's own terms.
	if err := p.buildPlain(ctx); err != nil {
		return err
	}
	p.warn("Each side has one code layout, which alone can move a result by a few percent. " +
		"For more, the build must link with Go 1.23 or later each time that it is run, keep GOFLAGS, and use no -toolexec.")
	return nil
}

func (p *preparation) buildPlain(ctx context.Context) error {
	if err := p.start(ctx); err != nil {
		return err
	}
	p.Layouts = 1
	if len(p.copies) > 0 {
		p.Tell("Building")
	}
	return p.eachProgram(func(c *sideCopy, index int) error { return c.build(ctx, 0, index, nil) })
}

// buildShuffled makes the wanted number of layouts, or for zero as many as there is time for.
func (p *preparation) buildShuffled(ctx context.Context, wanted int) error {
	script := filepath.Join(p.sideDir(record.Old), "link.sh")
	if err := os.WriteFile(script, linkScript, 0o700); err != nil {
		return err
	}
	seeds := rand.New(rand.NewPCG(p.plan.Seed, 0))
	var deadline time.Time
	for layout := range cmp.Or(wanted, p.MostLayouts) {
		if wanted == 0 && layout >= fewestLayouts && time.Now().After(deadline) {
			break
		}
		p.Tell(fmt.Sprintf("Building layout %d", layout+1))
		seed := 1 + seeds.IntN(1e9)
		if err := p.eachProgram(func(c *sideCopy, index int) error { return c.shuffle(ctx, layout, index, script, seed) }); err != nil {
			return err
		}
		if layout == 0 { // the first one compiles too
			deadline = time.Now().Add(p.linkTime())
		}
		p.Layouts = layout + 1
	}
	return nil
}

// shuffle builds one layout of a program, by way of link.sh.
func (c *sideCopy) shuffle(ctx context.Context, layout, index int, script string, seed int) error {
	if c.goFlags == "" || strings.Contains(c.goFlags, "-toolexec") {
		return errNotShuffled
	}
	mark := filepath.Join(c.temp, fmt.Sprintf("shuffled-%d-%d", layout, index))
	// The go command splits GOFLAGS at spaces, and then the flag's value. Each knows quotes, but no escapes.
	env := []string{
		"GOFLAGS=" + c.goFlags + ` "-toolexec='` + script + `'"`, "GOTUNE_LAYOUT=" + strconv.Itoa(seed), "GOTUNE_SHUFFLED=" + mark,
	}
	if err := c.build(ctx, layout, index, env); err != nil {
		return err
	}
	layouts := c.side.Builds[index].Layouts
	if _, err := os.Stat(mark); err != nil || layout > 0 && layouts[layout].Hash == layouts[0].Hash {
		return errNotShuffled
	}
	return nil
}

var plainGoBuild = regexp.MustCompile("^go build [^;&|<>$`\n]*$")

// eachProgram calls build for each program of each copy, and returns the first one's error. Test binaries are built
// side by side. The user's build lines may share a file, unless they are one plain go build.
func (p *preparation) eachProgram(build func(c *sideCopy, index int) error) error {
	room := make(chan struct{}, 1)
	if p.plan.Target.Benchmark != nil || plainGoBuild.MatchString(p.plan.Target.Build) {
		room = make(chan struct{}, runtime.GOMAXPROCS(0))
	}
	var all sync.WaitGroup
	var results []*error
	for _, c := range p.copies {
		for index := range c.side.Builds {
			result := new(error)
			results = append(results, result)
			room <- struct{}{}
			all.Go(func() {
				*result = build(c, index)
				<-room
			})
		}
	}
	all.Wait()
	for _, err := range results {
		if *err != nil {
			return *err
		}
	}
	return nil
}
