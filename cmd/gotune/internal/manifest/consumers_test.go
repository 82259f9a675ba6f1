package manifest_test

import (
	"encoding/json"
	"flag"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/gotune/gotune/cmd/gotune/internal/manifest"
	"github.com/gotune/gotune/cmd/gotune/internal/record/space"
)

var consumers = flag.Bool("consumers", false, "give each edited file to the program that it is for; .ci/steps/40-exports installs them")

// readers holds the scripts that print a file, $1, as JSON. None needs a daemon or a cluster.
var readers = map[string]string{
	"kubectl": `kubectl label --local -f "$1" read=yes -o json`,
	"kustomize": `if [[ $1 != overlay/* ]]; then echo "resources: [$1]" >kustomization.yaml; fi
		kustomize build "$(dirname "$1")" | kubectl label --local -f - read=yes -o json`,
	"compose": `docker-compose -p sample -f "$1" config --format json`,
	"buildah": `b="buildah --root $PWD/root --runroot $PWD/run --storage-driver vfs"
		sed -E 's/^FROM [^ ]+/FROM scratch/; s/^(RUN|COPY) /ONBUILD &/' "$1" >Containerfile
		$b build --isolation chroot --pull-never --format docker -t sample . >&2
		$b inspect --type image sample | jq '.Docker.config | {Entrypoint, Cmd, User, OnBuild, environment: (.Env | map(split("=") | {(.[0]): .[1]}) | add)}'`,
}

func readersOf(file string) []string {
	switch {
	case file == "heredoc.Dockerfile" || file == "windows.Dockerfile":
		return nil // Debian's buildah knows no here-documents, and builds nothing for Windows
	case strings.HasSuffix(file, "Dockerfile"):
		return []string{"buildah"}
	case strings.Contains(file, "compose"):
		return []string{"compose"}
	case strings.HasPrefix(file, "overlay/"):
		return []string{"kustomize"}
	}
	return []string{"kubectl", "kustomize"}
}

// flatten adds the values below v by their paths. A list's item goes by its name, if it has one.
func flatten(path string, v any, into map[string]string) {
	switch v := v.(type) {
	case map[string]any:
		for key, value := range v {
			flatten(path+"/"+key, value, into)
		}
	case []any:
		for i, item := range v {
			key := any(i)
			if object, _ := item.(map[string]any); object["name"] != nil {
				key = object["name"]
			}
			flatten(fmt.Sprint(path, "/", key), item, into)
		}
	case nil:
	default:
		into[path] = fmt.Sprintf("%#v", v)
	}
}

func readWith(t *testing.T, reader, dir, file string) map[string]string {
	t.Helper()
	var stderr strings.Builder
	cmd := exec.Command("bash", "-euo", "pipefail", "-c", readers[reader], reader, file)
	cmd.Dir, cmd.Stderr, cmd.Env = dir, &stderr, []string{"PATH=" + os.Getenv("PATH"), "HOME=" + dir}
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s\n%s", reader, err, &stderr, read(t, dir, file))
	}
	var documents []any
	for decoder := json.NewDecoder(strings.NewReader(string(out))); decoder.More(); {
		var document any
		check(t, decoder.Decode(&document))
		documents = append(documents, document)
	}
	values := map[string]string{}
	flatten("", documents, values)
	return values
}

// Each program must find the answer in the edited file, and no other difference from the original.
func TestProgramsReadTheEdits(t *testing.T) {
	if !*consumers {
		t.Skip("needs -consumers")
	}
	for _, s := range corpus {
		for _, reader := range readersOf(s.file) {
			if s.refusal != "" {
				continue
			}
			t.Run(s.String()+" "+reader, func(t *testing.T) {
				t.Parallel()
				dir := copyCorpus(t)
				_, c, err := s.open(dir)
				check(t, err)
				before := readWith(t, reader, dir, s.file)
				check(t, os.RemoveAll(filepath.Join(dir, "kustomization.yaml")))
				_, err = s.edit(dir)
				check(t, err)
				checkDifferences(t, reader, c, before, readWith(t, reader, dir, s.file))
			})
		}
	}
}

func checkDifferences(t *testing.T, reader string, c *manifest.Container, before, after map[string]string) {
	own := "/" + regexp.QuoteMeta(c.Name) + "/"
	if reader == "buildah" {
		own = "/"
	}
	const memory = `"256Mi"|"268435456"`
	wanted := []struct {
		path, value string
		must        bool
	}{
		{`(env/GOGC/value|environment/GOGC)`, `"400"`, true},
		{`(env/GOMEMLIMIT/value|environment/GOMEMLIMIT)`, `"200MiB"`, true},
		{`((deploy/)?resources/limits/memory|mem_limit)`, memory, reader != "buildah"},
		{`env/(GOGC|GOMEMLIMIT)/name`, `"GO\w+"`, false},
		{`env/GOMEMLIMIT/valueFrom/.*`, ``, false},
		{`memswap_limit`, memory, false},
	}
	if c.Requests[manifest.Memory].Value > 256*space.MiB {
		wanted = append(wanted, wanted[2])
		wanted[len(wanted)-1].path = `(deploy/)?resources/(requests|reservations)/memory`
	}
	all := maps.Clone(before)
	maps.Copy(all, after)
	paths := slices.Sorted(maps.Keys(all))
	for _, w := range wanted {
		isIt, found := regexp.MustCompile(own+w.path+"$").MatchString, false
		for _, path := range paths {
			if found = found || isIt(path); isIt(path) && !regexp.MustCompile("^("+w.value+")$").MatchString(after[path]) {
				t.Errorf("%s is %s, not %s", path, after[path], w.value)
			}
		}
		if w.must && !found {
			t.Errorf("there is no %s", w.path)
		}
		paths = slices.DeleteFunc(paths, isIt)
	}
	for _, path := range paths {
		if before[path] != after[path] {
			t.Errorf("%s was %s, and is %s", path, before[path], after[path])
		}
	}
}
