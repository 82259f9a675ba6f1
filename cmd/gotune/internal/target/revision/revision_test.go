package revision_test

import (
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/gotune/gotune/cmd/gotune/internal/base/hint"
	"github.com/gotune/gotune/cmd/gotune/internal/record"
	"github.com/gotune/gotune/cmd/gotune/internal/record/trial"
	"github.com/gotune/gotune/cmd/gotune/internal/target/revision"
)

// sh runs a script in dir, where "save" commits everything. It returns what that prints.
func sh(t *testing.T, dir, script string) string {
	t.Helper()
	cmd := exec.Command("sh", "-ec", "save() { git add -A; git commit -qm change; }\n"+script)
	cmd.Dir = dir
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s", script, err, out)
	}
	return strings.TrimSpace(string(out))
}

// newRepository makes one by a script, in a folder of its own with a space in its path.
func newRepository(t *testing.T, script string) string {
	t.Helper()
	if _, err := exec.LookPath("git"); err != nil {
		t.Skip(err)
	}
	top, err := filepath.EvalSymlinks(t.TempDir())
	must(t, err)
	config := filepath.Join(top, "gitconfig")
	must(t, os.WriteFile(config, []byte("[user]\nname=test\nemail=test@example.com\n[protocol \"file\"]\nallow=always\n[init]\ndefaultBranch=main\n"), 0o600))
	t.Setenv("GIT_CONFIG_GLOBAL", config)
	t.Setenv("GIT_CONFIG_NOSYSTEM", "1")
	t.Setenv("GOWORK", "")
	root := filepath.Join(top, "my work", "repo")
	must(t, os.MkdirAll(root, 0o700))
	sh(t, root, "git init -q\n"+script)
	return root
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func find(t *testing.T, dir string, bench bool, args ...string) (c record.Comparison, rest []string, err error) {
	target := trial.Target{Dir: dir}
	if bench {
		target.Benchmark = &trial.Benchmark{}
	}
	rest, err = revision.FindSides(t.Context(), &c, target, args)
	return c, rest, err
}

// copies returns a copy of the named revision, and one of the working tree.
func copies(t *testing.T, here, name string) (before, after *revision.Tree) {
	t.Helper()
	c, _, err := find(t, here, false, name)
	must(t, err)
	source := revision.Source{Root: c.Root, Store: filepath.Join(c.Root, "store")}
	before, err = source.Copy(t.Context(), c.Old, here, t.TempDir())
	must(t, err)
	after, err = source.Copy(t.Context(), c.New, here, t.TempDir())
	must(t, err)
	return before, after
}

// files lists each file below a copy with its text.
func files(t *testing.T, tree *revision.Tree) string {
	t.Helper()
	return sh(t, tree.Root, `find . ! -type d | LC_ALL=C sort | while read -r f; do printf '%s=%s ' "${f#./}" "$(cat "$f")"; done`)
}

// state describes everything below dir, with its times.
func state(t *testing.T, dir string) (all string) {
	t.Helper()
	must(t, filepath.WalkDir(dir, func(path string, entry fs.DirEntry, _ error) error {
		info, err := entry.Info()
		all += fmt.Sprintln(path, info.Size(), info.Mode())
		if !strings.HasPrefix(entry.Name(), "sharedindex.") { // git renews its time whenever it reads it
			all += fmt.Sprintln(info.ModTime())
		}
		return err
	}))
	return all
}

func TestCopiesHoldTheirSideAndLeaveTheRepositoryAlone(t *testing.T) {
	root := newRepository(t, `
		mkdir -p pkg/testdata sparse store; echo 1 >edited; echo 1 >staged; echo 1 >deleted; echo 1 >sparse/f; echo 1 >pkg/testdata/kept
		echo 'pkg export-ignore' >.gitattributes; echo '*.big' >.gitignore; save
		git config core.splitIndex true
		printf '#!/bin/sh\ntouch "%s/hooked"\n' "$PWD" >.git/hooks/post-index-change
		echo 2 >edited; git stash -q; echo 3 >edited; echo 2 >staged; git add staged; rm deleted
		echo 2 >untracked; echo 2 >out.big; echo 2 >pkg/testdata/input.big; echo 2 >store/gotune.db; mkfifo pipe
		chmod +x .git/hooks/post-index-change`)
	t.Setenv("GIT_INDEX_FILE", ".git/index") // as in a hook
	was := state(t, root)
	before, after := copies(t, filepath.Join(root, "pkg"), "HEAD")
	if now := state(t, root); now != was {
		t.Errorf("the repository was\n%s\nand is\n%s", was, now)
	}
	const shared = ".gitattributes=pkg export-ignore .gitignore=*.big "
	if got, want := files(t, before), shared+"deleted=1 edited=1 pkg/testdata/input.big=2 pkg/testdata/kept=1 sparse/f=1 staged=1"; got != want {
		t.Errorf("the commit has %s, want %s", got, want)
	}
	if got, want := files(t, after), shared+"edited=3 pkg/testdata/input.big=2 pkg/testdata/kept=1 sparse/f=1 staged=2 untracked=2"; got != want {
		t.Errorf("the working tree has %s, want %s", got, want)
	}
	if before.Digest == after.Digest {
		t.Error("both have one digest")
	}
}

func TestACleanTreeHasTheDigestOfItsCommit(t *testing.T) {
	root := newRepository(t, "mkdir a; echo 1 >a/f; ln -s a/f link; echo '#!/bin/sh' >run; chmod +x run; save")
	before, after := copies(t, root, "main")
	if before.Digest != after.Digest {
		t.Errorf("%s against %s", files(t, before), files(t, after))
	}
	sh(t, before.Root, "./run")
	sh(t, after.Root, "./run")
}

func TestASparseCheckoutThinsNeitherSide(t *testing.T) {
	for _, flags := range []string{"--no-cone", "--cone", "--cone --sparse-index"} {
		root := newRepository(t, `mkdir a b; echo 1 >a/f; echo 1 >a/gone; echo 1 >b/f; ln -s f b/link; save
			git sparse-checkout set `+flags+` a; echo 2 >a/f; rm a/gone`)
		before, after := copies(t, root, "HEAD")
		if files(t, before) != "a/f=1 a/gone=1 b/f=1 b/link=1" || files(t, after) != "a/f=2 b/f=1 b/link=1" {
			t.Errorf("%s: %s against %s", flags, files(t, before), files(t, after))
		}
	}
}

func TestBothSidesHaveASubmoduleThatIsNotCheckedOut(t *testing.T) {
	root := newRepository(t, `git init -q ../dep; (cd ../dep; echo 1 >f; save)
		git submodule -q add ../dep dep; save; git submodule -q deinit dep`)
	if before, after := copies(t, root, "HEAD"); before.Digest != after.Digest {
		t.Errorf("%s against %s", files(t, before), files(t, after))
	}
}

func TestSubmodules(t *testing.T) {
	root := newRepository(t, `
		git init -q ../dep; (cd ../dep; echo 1 >f; save; echo 2 >f; save)
		git submodule -q add ../dep dep; git -C dep checkout -q HEAD~1; save; git tag first
		git -C dep checkout -q main; save; echo 3 >dep/f`)
	text := func(tree *revision.Tree) string { return sh(t, tree.Root, "cat dep/f; ls -A dep") }
	if before, after := copies(t, root, "first"); text(before) != "1\nf" || text(after) != "3\nf" {
		t.Errorf("%q and %q", text(before), text(after))
	}
	sh(t, root, "git rm -qf dep; save")
	if before, _ := copies(t, root, "first"); text(before) != "1\nf" {
		t.Errorf("once it is removed: %q", text(before))
	}

	sh(t, root, `(cd ../dep; echo 4 >f; save); git checkout -q first; git submodule -q update
		git update-index --cacheinfo "160000,$(git -C ../dep rev-parse HEAD),dep"; git commit -qm unfetched`)
	c, _, err := find(t, root, false, "HEAD")
	must(t, err)
	_, err = revision.Source{Root: root}.Copy(t.Context(), c.Old, root, t.TempDir())
	sh(t, root, fetchIn(t, err))
	if before, _ := copies(t, root, "HEAD"); text(before) != "4\nf" {
		t.Errorf("after the fetch: %q", text(before))
	}
}

// fetchIn returns the command that an error advises.
func fetchIn(t *testing.T, err error) string {
	t.Helper()
	for _, step := range hint.Steps(err) {
		if line, found := strings.CutPrefix(step, "fetch it: "); found && !hint.IsUsage(err) {
			return line
		}
	}
	t.Fatalf("no fetch in %v, %q", err, hint.Steps(err))
	return ""
}

func TestTheAdvisedFetchMendsAShallowClone(t *testing.T) {
	root := newRepository(t, "echo 1 >f; save; git tag v1; echo 2 >f; save; git checkout -qb topic HEAD~1; echo 1 >g; save; echo 2 >g; save")
	first := sh(t, root, "git rev-parse v1")
	for _, name := range []string{"HEAD~2", "origin/main~1", "v1", first, "origin/main..."} {
		clone := t.TempDir()
		sh(t, root, `git clone -q --depth 1 "file://$PWD" `+clone)
		_, _, err := find(t, clone, false, name)
		sh(t, clone, fetchIn(t, err))
		if c, _, err := find(t, clone, false, name); err != nil || c.Old.Commit != first {
			t.Errorf("%s: %+v, %v", name, c.Old, err)
		}
	}
}

// Whatever way the module's dependencies are named, each side must be built from its own copy of those that are in the
// repository, and from the one original of the others.
func TestTheGoCommandFindsTheRightModules(t *testing.T) {
	const modules = `
		module() { mkdir -p "$1"; printf 'module %s\ngo 1.22\n' "${1##*/}" >"$1/go.mod"; echo "package p" >"$1/p.go"; }
		module app; module inner; module ../outer; mkdir app/testdata; echo 'not a module' >app/testdata/go.mod
		needs() { printf 'require (\ninner v0.0.0\nouter v0.0.0\n)\nreplace inner => "%s"\nreplace (\nouter => "%s"\n)\n' "$1" "$2" >>app/go.mod; }
		uses() { echo 'go 1.22'; printf 'use "%s"\n' "$@"; }
	`
	for name, script := range map[string]string{
		"relative replace":  "needs ../inner ../../outer; save",
		"absolute replace":  `needs "$PWD/inner" "${PWD%/*}/outer"; save`,
		"by way of parent":  "needs ../../repo/inner ../../outer; save",
		"links":             `ln -s "$PWD/inner" in; ln -s ../outer out; needs ../in ../out; save`,
		"tracked workspace": "uses ./app ./inner ../outer >go.work; save",
		"ignored workspace": "echo go.work >.gitignore; save; module fresh; uses ./app ./inner ../outer ./fresh >go.work",
		"workspace above":   "save; uses ./repo/app ./repo/inner ./outer >../go.work",
	} {
		t.Run(name, func(t *testing.T) {
			root := newRepository(t, modules+script)
			before, after := copies(t, filepath.Join(root, "app"), "HEAD")
			for _, tree := range []*revision.Tree{before, after} {
				list := exec.Command("sh", "-c", `go list -f '{{.Dir}}' inner outer | while read -r d; do (cd "$d"; pwd -P); done`)
				list.Dir, list.Env = tree.Path(filepath.Join(root, "app")), append(append(os.Environ(), "GOFLAGS=", "GOPROXY=off"), tree.Env...)
				out, err := list.CombinedOutput()
				if want := sh(t, tree.Root, "pwd -P") + "/inner\n" + filepath.Dir(root) + "/outer\n"; err != nil || string(out) != want {
					t.Errorf("%v: %s, want %s", err, out, want)
				}
			}
		})
	}
}

func TestAVendoredSideBuildsFromItsOwnVendorFolder(t *testing.T) {
	const modules = `
		export GOFLAGS= GOPROXY=off
		mkdir app ../outer; printf 'module outer\ngo 1.22\n' >../outer/go.mod; echo 'package p' >../outer/p.go
		printf 'module app\ngo 1.22\nrequire outer v0.0.0\n' >app/go.mod; echo 'package p; import _ "outer"' >app/p.go
	`
	for _, script := range []string{
		"cd app; go mod edit -replace outer=../../outer; go mod vendor",
		"go -C app mod edit -replace outer=../../outer; go work init app; go work vendor",
		"go work init app; go work edit -replace outer=../outer; go work vendor",
	} {
		root := newRepository(t, modules+script+"; save")
		before, _ := copies(t, filepath.Join(root, "app"), "HEAD")
		dir := sh(t, before.Root, "cd app; GOFLAGS= GOPROXY=off go list -f '{{.Dir}}' outer")
		if !strings.HasSuffix(dir, "/vendor/outer") || strings.HasPrefix(dir, root) {
			t.Errorf("%s: it is built from %s", script, dir)
		}
	}
}

func TestWhatTheArgumentsName(t *testing.T) {
	root := newRepository(t, `mkdir pkg; echo 1 >pkg/f; save; git tag v1; git branch both; git branch pkg; git branch side
		echo 2 >pkg/f; save; git checkout -q side; echo 1 >g; save; git checkout -q main; git update-ref refs/remotes/origin/far HEAD
		touch app both plain; chmod +x app both`)
	for _, c := range []struct {
		args  string
		bench bool
		want  string
	}{
		{"v1", false, "v1, the working tree, []"},
		{"v1 main ./pkg", true, "v1, main, [./pkg]"},
		{"v1 ./pkg", true, "v1, the working tree, [./pkg]"},
		{"v1 ./...", true, "v1, the working tree, [./...]"},
		{"v1 go/parser", true, "v1, the working tree, [go/parser]"},
		{"v1 pkg", true, "v1, pkg, []"},
		{"app ./both", false, "app, ./both, []"},
		{"both~0 :/change", false, "both~0, :/change, []"},
		{"side... ./...", true, "the merge base with side, the working tree, [./...]"},
		{"side...main", false, "the merge base with side, main, []"},
		{"both", false, "both is both a program and a revision"},
		{"v1 mian", true, "did you mean main?"},
		{"far", false, "write origin/far"},
		{"v1..main", false, "name its two ends: v1 main"},
		{"./...", true, "is a folder"},
		{"plain", false, "chmod +x"},
		{"./absent", false, "there is no program"},
		{"--all", false, "neither a program nor a revision"},
		{"v1:pkg/f", false, "neither a program nor a revision"},
	} {
		found, rest, err := find(t, root, c.bench, strings.Fields(c.args)...)
		got := fmt.Sprintf("%s, %s, %v", found.Old.Name, found.New.Name, rest)
		if err != nil {
			got = hint.OneLine(err)
		}
		if !strings.Contains(got, c.want) || err != nil && !hint.IsUsage(err) {
			t.Errorf("%s: %s, want %s", c.args, got, c.want)
		}
		if strings.HasPrefix(c.args, "side...") && found.Old.Commit != sh(t, root, "git rev-parse v1") {
			t.Errorf("%s: the merge base is not v1", c.args)
		}
	}
}

func TestAFolderThatHasBecomeALink(t *testing.T) {
	root := newRepository(t, "mkdir a; echo 1 >a/f; save; mv a b; ln -s b a; echo 2 >b/f")
	before, after := copies(t, root, "HEAD")
	if was, is := sh(t, before.Root, "cat a/f"), sh(t, after.Root, "readlink a; cat a/f"); was != "1" || is != "b\n2" {
		t.Errorf("%q and %q", was, is)
	}
}

func TestNoPathLeadsABuildToTheUsersFiles(t *testing.T) {
	root := newRepository(t, "mkdir app bin; echo 1 >app/f; echo 1 >bin/tool; echo bin >.gitignore; save; echo 2 >app/f")
	home := t.TempDir()
	link := filepath.Join(home, "link")
	must(t, os.Symlink(root, link))
	for name, value := range map[string]string{"HOME": home, "WORKSPACE": link, "APP": link + "/app"} {
		t.Setenv(name, value)
	}
	before, _ := copies(t, root, "HEAD")
	read := exec.Command("sh", "-c", `cat "$WORKSPACE/app/f"`)
	read.Env = append(os.Environ(), before.Env...)
	if out, err := read.Output(); string(out) != "1\n" {
		t.Errorf("by a variable, the old side reads %q, %v", out, err)
	}
	for line, refused := range map[string]bool{
		`go build "` + root + `/app"`:                   true,
		"cd " + strings.ReplaceAll(root, " ", `\ `):     true,
		"go build " + link + "/...":                     true,
		"go -C=" + link + " build":                      true,
		"cd ~/link; make":                               true,
		`sh -c 'go build ${HOME}/link/app'`:             true,
		"go build $(pwd)" + link + " $UNSET" + link:     false,
		"go build $APP":                                 false,
		"CGO_CFLAGS=-I" + link + "/app go build":        true,
		`CGO_LDFLAGS="-O2 -Wl,-L` + root + `" go build`: true,
		"LIBS=/usr/lib:" + root + "/app make":           true,
		"go build " + link + "/app/*.go":                true,
		"go build ./app >" + link + "/build.log":        false,
		"CGO_CFLAGS=-I$PWD/app go build /other" + link:  false,
		`cd "$WORKSPACE/app" && go build $PWD`:          false,
		"~/link/bin/tool ./app >/dev/null":              false,
	} {
		plan := record.Plan{Comparison: &record.Comparison{Root: root}, Target: trial.Target{Dir: root, Build: line}}
		if err := revision.CheckRelative(t.Context(), plan); (err != nil) != refused {
			t.Errorf("%s: %v", line, err)
		}
	}
}

func TestAVariableLeadsToTheCopyOfTheSource(t *testing.T) {
	root := newRepository(t, "mkdir app bin cache; echo 1 >app/f; printf 'bin\\n.later/\\n' >.gitignore; save")
	wanted := map[string][2]string{
		"APP_DIR":    {"ROOT/app/", "COPY/app/"},
		"CGO_CFLAGS": {"-IROOT/app -O2 -isystemROOT -I/usr/include", "-ICOPY/app -O2 -isystemCOPY -I/usr/include"},
		"LIST":       {"/usr:ROOT/app:ROOT/bin,file://ROOT/app/new", "/usr:COPY/app:ROOT/bin,file://COPY/app/new"},
		"OTHERS":     {"ROOT-old /mntROOT ROOT/../x", "ROOT-old /mntROOT ROOT/../x"},
		"LATER":      {"ROOT/.later", "ROOT/.later"},
		"GOCACHE":    {"ROOT/cache", "ROOT/cache"},
		"GOPATH":     {"ROOT/cache", "ROOT/cache"},
		"PATH":       {"ROOT/bin:ROOT/app:" + os.Getenv("PATH"), "ROOT/bin:COPY/app:ROOT/app:" + os.Getenv("PATH")},
	}
	for name, values := range wanted {
		t.Setenv(name, strings.ReplaceAll(values[0], "ROOT", root))
	}
	before, _ := copies(t, root, "HEAD")
	for name, values := range wanted {
		show := exec.Command("printenv", name)
		show.Env = append(os.Environ(), before.Env...)
		got, err := show.Output()
		if want := strings.NewReplacer("ROOT", root, "COPY", before.Root).Replace(values[1]); string(got) != want+"\n" {
			t.Errorf("%s is %s, %v, want %s", name, got, err, want)
		}
	}
}
