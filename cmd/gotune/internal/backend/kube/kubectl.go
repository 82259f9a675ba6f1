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

// callTimeout ends a kubectl that hangs. It leaves time for a sign-in in a browser, and to create
// a hundred Jobs. kubectl's own --request-timeout is not used, because it stops kubectl from using
// the service account of a pod that it runs in.
const callTimeout = 2 * time.Minute

// A runFunc runs kubectl.
type runFunc func(ctx context.Context, stdin []byte, args []string) (stdout []byte, stderr string, err error)

// execute runs the kubectl at path, with env added to its environment.
func execute(path string, env ...string) runFunc {
	return func(ctx context.Context, stdin []byte, args []string) ([]byte, string, error) {
		ctx, cancel := context.WithTimeout(ctx, callTimeout)
		defer cancel()
		var stdout, stderr bytes.Buffer
		cmd := exec.CommandContext(ctx, path, args...)
		cmd.Env = append(cmd.Environ(), env...)
		cmd.Stdin, cmd.Stdout, cmd.Stderr = bytes.NewReader(stdin), &stdout, &stderr
		cmd.WaitDelay = time.Second
		err := cmd.Run()
		if err != nil && errors.Is(ctx.Err(), context.DeadlineExceeded) {
			return nil, "kubectl got no answer in time", err
		}
		return stdout.Bytes(), stderr.String(), err
	}
}

// A kubectl runs kubectl in the plan's context and namespace.
type kubectl struct {
	run    runFunc
	config *record.Kube
	// proxied says that the server's address has a path, as behind Rancher or Lens.
	proxied bool
}

func (k kubectl) flags() (flags []string) {
	add := func(name, value string) {
		if value != "" {
			flags = append(flags, name+"="+value)
		}
	}
	add("--kubeconfig", k.config.Kubeconfig)
	add("--context", k.config.Context)
	add("--namespace", k.config.Namespace)
	return flags
}

// call runs kubectl and returns its stdout, even if it failed for some of the objects.
func (k kubectl) call(ctx context.Context, stdin []byte, args ...string) ([]byte, error) {
	out, stderr, err := k.run(ctx, stdin, append(k.flags(), args...))
	if err != nil {
		err = cmp.Or(ctx.Err(), k.classify(args[0], cmp.Or(errorLines(stderr), err.Error())))
	}
	return out, err
}

// list runs "kubectl get" and decodes the items that it prints.
func list[T any](ctx context.Context, k kubectl, args ...string) ([]T, error) {
	args = slices.Concat([]string{"get"}, args, []string{"--output=json", "--chunk-size=0"})
	out, err := k.call(ctx, nil, args...)
	if err != nil {
		return nil, err
	}
	var answer struct{ Items []T }
	if err := json.Unmarshal(out, &answer); err != nil {
		return nil, &callError{text: "kubectl get printed no list: " + err.Error(), kind: transientError}
	}
	return answer.Items, nil
}

// log returns a container's log. "kubectl logs" gets the pod first, which takes another call and
// another right, so it is used only where it must be: up to 1.33, "get --raw" drops the server's path.
func (k kubectl) log(ctx context.Context, pod *item, container string) ([]byte, error) {
	if k.proxied {
		return k.call(ctx, nil, "logs", pod.Metadata.Name, "--container="+container)
	}
	return k.call(ctx, nil, "get", "--raw", fmt.Sprintf("/api/v1/namespaces/%s/pods/%s/log?container=%s",
		pod.Metadata.Namespace, pod.Metadata.Name, container))
}

// hasPath matches a server's address that has a path. kubectl takes one without a scheme too.
var hasPath = regexp.MustCompile(`[^:/]/+[^/]`)

// pinContext writes the context and the namespace that kubectl would choose into the plan.
func (k *kubectl) pinContext(ctx context.Context) error {
	out, err := k.call(ctx, nil, "config", "view", "--minify", "--output=json")
	var config struct {
		Contexts []struct {
			Name    string
			Context struct{ Namespace string }
		}
		Clusters []struct{ Cluster struct{ Server string } }
	}
	switch {
	case err == nil && json.Unmarshal(out, &config) == nil && len(config.Contexts) == 1:
		k.config.Context = config.Contexts[0].Name
		k.config.Namespace = cmp.Or(k.config.Namespace, config.Contexts[0].Context.Namespace, "default")
		k.proxied = len(config.Clusters) == 1 && hasPath.MatchString(config.Clusters[0].Cluster.Server)
	case err != nil && (ctx.Err() != nil || k.config.Context != "" || k.config.Kubeconfig != ""):
		return hint.With(err, "list the contexts: kubectl config get-contexts")
	}
	return nil // in a pod, kubectl needs no context
}

type errorKind int

const (
	permanentError errorKind = iota
	transientError           // the same call may succeed later
	permissionError
	quotaError
	existsError
)

// A callError is a failed call of kubectl.
type callError struct {
	text string
	kind errorKind
}

func (e *callError) Error() string { return e.text }

func isKind(err error, kind errorKind) bool {
	var e *callError
	return errors.As(err, &e) && e.kind == kind
}

func isTransient(err error) bool { return isKind(err, transientError) }

// Patterns in kubectl's stderr.
var (
	logLine           = regexp.MustCompile(`^([EWI]\d{4} \d\d:|Warning: )`)
	missingPermission = regexp.MustCompile(`cannot (\w+) resource "([^"]+)"`)
	refused           = regexp.MustCompile(
		`\((Forbidden|Invalid|BadRequest|MethodNotAllowed|RequestEntityTooLarge)\)` +
			`| is invalid|denied the request|error validating data|unknown (flag|field)`)
)

// errorLines returns the distinct errors in kubectl's stderr, without its log lines. It keeps
// AlreadyExists errors only if there is no other kind, since the caller ignores them.
func errorLines(stderr string) string {
	const maxLines = 8
	var lines, exists []string
	for line := range strings.Lines(stderr) {
		line = strings.TrimSpace(strings.ReplaceAll(line, `error when creating "STDIN": `, ""))
		switch {
		case line == "" || logLine.MatchString(line) || slices.Contains(lines, line):
		case strings.Contains(line, "(AlreadyExists)"):
			exists = append(exists, line)
		default:
			lines = append(lines, line)
		}
	}
	if len(lines) == 0 {
		lines = exists
	}
	return strings.Join(lines[:min(len(lines), maxLines)], "\n    ")
}

// classify gives a failure its kind and its hint. It has to go by the text, because kubectl exits
// with 1 for everything. A failure that is not known to be permanent counts as transient.
func (k kubectl) classify(verb, text string) error {
	e := &callError{text: fmt.Sprintf("kubectl %s: %s", verb, text), kind: permanentError}
	switch m := missingPermission.FindStringSubmatch(text); {
	case m != nil:
		e.kind = permissionError
		return hint.With(e, "you need permission to %s %s in the namespace %s; "+
			"deploy/rbac.yaml has all that gotune needs", m[1], m[2], cmp.Or(k.config.Namespace, "in use"))
	case strings.Contains(text, "exceeded quota"):
		e.kind = quotaError
		return hint.With(e, quotaHint)
	case strings.Contains(text, "(AlreadyExists)"):
		e.kind = existsError
	case strings.Contains(text, "(NotFound): namespaces"):
		return hint.With(e, "create it, or name another with --namespace")
	case strings.Contains(text, "(Unauthorized)") || strings.Contains(text, "must be logged in"):
		return hint.With(e, "sign in to the cluster again")
	case !refused.MatchString(text):
		e.kind = transientError
	case verb == "create":
		return hint.With(e, "check the pod template; --dry-run prints the manifests")
	}
	return e
}
