package config

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/gotune/gotune/cmd/gotune/internal/base/hint"
	"github.com/gotune/gotune/cmd/gotune/internal/base/shell"
	"github.com/gotune/gotune/cmd/gotune/internal/record/trial"
)

// A goFlag is a flag of go test, as "go help build" and "go help testflag" list them.
type goFlag struct {
	// Type is Switch, Path or Text.
	Type Type
	// implied means that gotune sets the flag itself, so that it is dropped.
	implied bool
	// instead says what to do in place of a flag that gotune does not take.
	instead string
}

var goFlags = func() map[string]goFlag {
	flags := map[string]goFlag{}
	add := func(names string, f goFlag) {
		for name := range strings.FieldsSeq(names) {
			flags[name] = f
		}
	}
	add("a asan buildvcs cover linkshared modcacherw msan race trimpath v work x", goFlag{Type: Switch})
	add("C modfile overlay pgo pkgdir", goFlag{Type: Path})
	add("asmflags buildmode compiler covermode coverpkg gccgoflags gcflags installsuffix ldflags mod p tags toolexec",
		goFlag{Type: Text})
	add("benchmem", goFlag{Type: Switch, implied: true})
	add("run vet", goFlag{Type: Text, implied: true})
	add("bench benchtime timeout json", goFlag{instead: "use gotune's own option of that name"})
	add("count", goFlag{instead: "leave it out: gotune repeats the benchmarks, as --runs says"})
	add("cpu", goFlag{instead: "list the values of GOMAXPROCS, as in --knob GOMAXPROCS=1,2,4"})
	add("c n o", goFlag{instead: "leave it out: gotune builds the test binary, and keeps it"})
	add("args artifacts blockprofile blockprofilerate coverprofile cpuprofile exec failfast fullpath fuzz "+
		"fuzzminimizetime fuzztime list memprofile memprofilerate mutexprofile mutexprofilefraction outputdir "+
		"parallel short shuffle skip trace",
		goFlag{instead: "to give the test binary a flag, build it with go test -c, and tune it as a command: " +
			"-- ./pkg.test -test.run '^$' -test.bench REGEX -test.short"})
	return flags
}()

// GoFlagWords returns how many of the words make up the flag of go test that they begin with, or 0 if
// they begin with none.
func GoFlagWords(words []string) int {
	name, _, hasValue := cutFlag(words[0])
	switch f, known := goFlags[name]; {
	case !known:
		return 0
	case hasValue || f.Type == Switch || f.instead != "" || len(words) == 1:
		return 1
	}
	return 2
}

// cutFlag splits -name=value or --name=value. The name is empty if the word is not a flag.
func cutFlag(word string) (name, value string, hasValue bool) {
	rest, isFlag := strings.CutPrefix(word, "-")
	if !isFlag {
		return "", "", false
	}
	return strings.Cut(strings.TrimPrefix(rest, "-"), "=")
}

func (d *Draft) setBuildFlags(text string) error {
	words, err := shell.Split(text)
	if err != nil {
		return hint.With(err, "no shell reads the flags: put single quotes around a value that has such text")
	}
	return d.addBuildFlags(words)
}

// readBuildFlags takes one line, or a list of words.
func (d *Draft) readBuildFlags(n *node) error {
	items, err := n.scalars("build_flags")
	if err != nil {
		return err
	}
	d.origins["build-flags"] = n.origin
	if n.kind == scalar {
		d.warnOfNoBreakSpace(n.origin, n.text)
		return n.origin.wrap(d.setBuildFlags(n.text))
	}
	var words []string
	for _, item := range items {
		words = append(words, item.text)
	}
	return n.origin.wrap(d.addBuildFlags(words))
}

// addBuildFlags adds each flag as one word. As for the go command, a later one overrides an earlier.
func (d *Draft) addBuildFlags(words []string) error {
	for len(words) > 0 {
		name, value, hasValue := cutFlag(words[0])
		f, n := goFlags[name], GoFlagWords(words)
		switch {
		case name == "":
			return hint.With(fmt.Errorf("%q is not a flag", words[0]),
				"put quotes around a value that has spaces, as in -ldflags '-s -w'")
		case n == 0:
			return hint.Unknown("build flag", name, buildFlagNames())
		case f.instead != "":
			return hint.With(fmt.Errorf("go test's -%s is not a build flag that gotune can pass on", name), "%s", f.instead)
		case n == 2:
			value, hasValue = words[1], true
		case !hasValue && f.Type != Switch:
			return hint.With(fmt.Errorf("-%s has no value", name), "see 'go help build'")
		}
		words = words[n:]
		if f.Type == Path {
			value = d.buildPath(name, value)
		}
		word := "-" + name
		if hasValue {
			word += "=" + value
		}
		switch {
		case name == "C": // the go command wants one, and wants it first
			d.buildFlags = slices.Insert(slices.DeleteFunc(d.buildFlags, isChdir), 0, word)
		case !f.implied:
			d.buildFlags = append(d.buildFlags, word)
		}
	}
	return nil
}

func isChdir(word string) bool { return strings.HasPrefix(word, "-C=") }

func buildFlagNames() []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(goFlags)), func(name string) bool {
		return goFlags[name].implied || goFlags[name].instead != ""
	})
}

// buildPath makes a flag's path absolute if the go command will run in another folder than the one
// that the path was written for.
func (d *Draft) buildPath(name, value string) string {
	notPath := value == "" || strings.HasPrefix(value, "{") || name == "pgo" && (value == "auto" || value == "off")
	afterChdir := name != "C" && slices.ContainsFunc(d.buildFlags, isChdir)
	if notPath || afterChdir || d.lineDir == d.Plan.Target.Dir {
		return value
	}
	return trial.InDir(d.lineDir, value)
}

// checkBuildFlags refuses a flag that the knob GOFLAGS varies. The go command would let the flag win,
// and every value would build the same.
func (d *Draft) checkBuildFlags() error {
	k := d.findKnob("GOFLAGS")
	if k == nil || d.Plan.Target.Benchmark == nil {
		return nil
	}
	for varied := range strings.FieldsSeq(strings.Join(k.Values, " ")) {
		name, _, _ := cutFlag(varied)
		if slices.ContainsFunc(d.buildFlags, func(word string) bool { return strings.HasPrefix(word+"=", "-"+name+"=") }) {
			return d.origins["build-flags"].fail("-"+name+" would override the one in the knob GOFLAGS",
				"give it only in the knob's values")
		}
	}
	return nil
}
