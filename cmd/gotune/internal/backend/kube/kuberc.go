package kube

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/goccy/go-yaml"
)

// executePlain runs kubectl without the default options in the user's kuberc. They are meant for a
// person: one for "get --output" fails every read of a log, and one for "delete --interactive"
// deletes nothing and exits with 0.
//
// A kuberc can also limit the credential plugins that kubectl may run. That must still hold, so
// kubectl gets a copy of such a file, without the options.
func executePlain(path string) runFunc {
	rest, err := kubercWithoutOptions()
	if err != nil {
		return execute(path) // whether that matters is for kubectl to say
	}
	if rest == nil {
		return execute(path, "KUBERC=off")
	}
	run := execute(path)
	return func(ctx context.Context, stdin []byte, args []string) ([]byte, string, error) {
		f, err := os.CreateTemp("", "gotune-kuberc-")
		if err == nil {
			defer os.Remove(f.Name())
			err = errors.Join(yaml.NewEncoder(f).Encode(rest), f.Close())
		}
		if err != nil {
			return nil, "", fmt.Errorf("cannot copy your kuberc: %w", err)
		}
		// It takes the flag: kubectl 1.34 ignores a path in $KUBERC.
		out, stderr, err := run(ctx, stdin, append([]string{"--kuberc=" + f.Name()}, args...))
		if strings.Contains(stderr, "unknown flag: --kuberc") { // so it reads no kuberc
			return run(ctx, stdin, args)
		}
		return out, stderr, err
	}
}

// kubercWithoutOptions returns the user's kuberc without its options and aliases, or nil if it has
// nothing else.
func kubercWithoutOptions() (object, error) {
	if os.Getenv("KUBERC") == "off" {
		return nil, nil
	}
	home, _ := os.UserHomeDir()
	text, err := os.ReadFile(cmp.Or(os.Getenv("KUBERC"), filepath.Join(home, ".kube", "kuberc")))
	if err != nil {
		return nil, err
	}
	var rest object
	if err := yaml.Unmarshal(text, &rest); err != nil {
		return nil, err
	}
	rest.without("defaults", "overrides", "aliases") // overrides is v1alpha1's word for defaults
	if len(rest.clone().without("apiVersion", "kind")) == 0 {
		return nil, nil
	}
	return rest, nil
}
