package kube

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/gotune/gotune/cmd/gotune/internal/base/hint"
	"github.com/gotune/gotune/cmd/gotune/internal/record"
)

// callLimit ends a kubectl that hangs. It leaves time for a sign-in in a browser, and for a hundred creations.
// kubectl's own --request-timeout would switch off its use of a pod's service account.
const callLimit = 2 * time.Minute

// A runFunc runs kubectl.
type runFunc func(ctx context.Context, stdin []byte, args []string) (stdout []byte, stderr string, err error)

func execute(path string) runFunc {
	return func(ctx context.Context, stdin []byte, args []string) ([]byte, string, error) {
		ctx, cancel := context.WithTimeout(ctx, callLimit)
		defer cancel()
		var stdout, stderr bytes.Buffer
		cmd := exec.CommandContext(ctx, path, args...)
		cmd.Stdin, cmd.Stdout, cmd.Stderr, cmd.WaitDelay = bytes.NewReader(stdin), &stdout, &stderr, time.Second
		err := cmd.Run()
		if err != nil && errors.Is(ctx.Err(), context.DeadlineExceeded) {
			return nil, "kubectl got no answer in time", err
		}
		return stdout.Bytes(), stderr.String(), err
	}
}

type kubectl struct {
	run   runFunc
	place *record.Kube
}

func (k kubectl) flags() (flags []string) {
	for _, f := range [][2]string{{"kubeconfig", k.place.Kubeconfig}, {"context", k.place.Context}, {"namespace", k.place.Namespace}} {
		if f[1] != "" {
			flags = append(flags, "--"+f[0]+"="+f[1])
		}
	}
	return flags
}

// call returns what kubectl printed, also if it failed for some of the objects.
func (k kubectl) call(ctx context.Context, stdin []byte, args ...string) ([]byte, error) {
	out, said, err := k.run(ctx, stdin, append(k.flags(), args...))
	if err != nil {
		err = cmp.Or(ctx.Err(), k.explain(args[0], cmp.Or(lastWords(said), err.Error())))
	}
	return out, err
}

// list returns the items of a get.
func list[T any](ctx context.Context, k kubectl, args ...string) ([]T, error) {
	out, err := k.call(ctx, nil, append(append([]string{"get"}, args...), "--output=json", "--chunk-size=0")...)
	if err != nil {
		return nil, err
	}
	var answer struct{ Items []T }
	if err := json.Unmarshal(out, &answer); err != nil {
		return nil, &callError{text: "kubectl get printed no list: " + err.Error(), kind: passingError}
	}
	return answer.Items, nil
}

// pin fills in the context and the namespace that kubectl would choose.
func (k kubectl) pin(ctx context.Context) error {
	out, err := k.call(ctx, nil, "config", "view", "--minify", "--output=json")
	var config struct {
		Contexts []struct {
			Name    string
			Context struct{ Namespace string }
		}
	}
	switch {
	case err == nil && json.Unmarshal(out, &config) == nil && len(config.Contexts) == 1:
		k.place.Context = config.Contexts[0].Name
		k.place.Namespace = cmp.Or(k.place.Namespace, config.Contexts[0].Context.Namespace, "default")
	case err != nil && (ctx.Err() != nil || k.place.Context != "" || k.place.Kubeconfig != ""):
		return hint.With(err, "see what there is: kubectl config get-contexts")
	}
	return nil // in a pod, kubectl needs no context
}

type errorKind int

const (
	lastingError errorKind = iota
	passingError
	quotaError
	existsError
)

type callError struct {
	text string
	kind errorKind
}

func (e *callError) Error() string { return e.text }

func isKind(err error, kind errorKind) bool {
	var e *callError
	return errors.As(err, &e) && e.kind == kind
}

func passing(err error) bool { return isKind(err, passingError) }

var (
	logLine = regexp.MustCompile(`^([EWI]\d{4} \d\d:|Warning: )`)
	lacks   = regexp.MustCompile(`cannot (\w+) resource "([^"]+)"`)
	refused = regexp.MustCompile(`\((Forbidden|Invalid|BadRequest|MethodNotAllowed|RequestEntityTooLarge)\)| is invalid|denied the request|error validating data|unknown (flag|field)`)
)

// lastWords returns kubectl's errors without its log, and each of them once.
func lastWords(stderr string) string {
	const most = 8
	var lines []string
	for line := range strings.Lines(stderr) {
		line = strings.TrimSpace(strings.ReplaceAll(line, `error when creating "STDIN": `, ""))
		if line != "" && !logLine.MatchString(line) && !slices.Contains(lines, line) {
			lines = append(lines, line)
		}
	}
	if others := slices.DeleteFunc(slices.Clone(lines), func(l string) bool { return strings.Contains(l, "(AlreadyExists)") }); len(others) > 0 {
		lines = others
	}
	return strings.Join(lines[:min(len(lines), most)], "\n    ")
}

// explain sorts a failure by its text, which is all that kubectl gives. What is not known to last is taken to pass.
func (k kubectl) explain(verb, text string) error {
	e := &callError{text: fmt.Sprintf("kubectl %s: %s", verb, text)}
	switch m := lacks.FindStringSubmatch(text); {
	case m != nil:
		return hint.With(e, "you need the right to %s %s in the namespace %s; deploy/rbac.yaml has all that gotune needs", m[1], m[2], cmp.Or(k.place.Namespace, "in use"))
	case strings.Contains(text, "exceeded quota"):
		e.kind = quotaError
		return hint.With(e, quotaStep)
	case strings.Contains(text, "(AlreadyExists)"):
		e.kind = existsError
	case strings.Contains(text, "(NotFound): namespaces"):
		return hint.With(e, "create it, or name another with --namespace")
	case strings.Contains(text, "(Unauthorized)") || strings.Contains(text, "must be logged in"):
		return hint.With(e, "sign in to the cluster again")
	case refused.MatchString(text) && verb == "create":
		return hint.With(e, "check the pod template; --dry-run prints the manifests")
	case !refused.MatchString(text):
		e.kind = passingError
	}
	return e
}
