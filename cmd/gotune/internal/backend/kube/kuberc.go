package kube

import (
	"cmp"
	"errors"
	"os"
	"path/filepath"

	"github.com/goccy/go-yaml"
)

// plainKuberc returns a value for $KUBERC that frees kubectl of the user's default options. They
// are meant for a person: one for "get --output" fails every read of a log, and one for
// "delete --interactive" deletes nothing and exits with 0.
//
// A kuberc can also limit the credential plugins that kubectl may run. That must still hold, so
// such a file is copied without its options. Call remove when kubectl has ended.
func plainKuberc() (value string, remove func(), err error) {
	const off = "off"
	remove = func() {}
	chosen := os.Getenv("KUBERC")
	if chosen == off {
		return off, remove, nil
	}
	home, _ := os.UserHomeDir()
	text, err := os.ReadFile(cmp.Or(chosen, filepath.Join(home, ".kube", "kuberc")))
	var preferences map[string]any
	if err != nil || yaml.Unmarshal(text, &preferences) != nil {
		return chosen, remove, nil //nolint:nilerr // whether that matters is for kubectl to say
	}
	rest := object(preferences).without("defaults", "overrides", "aliases") // overrides is v1alpha1's word
	if len(rest.clone().without("apiVersion", "kind")) == 0 {
		return off, remove, nil
	}
	f, err := os.CreateTemp("", "gotune-kuberc-")
	if err != nil {
		return "", remove, err
	}
	return f.Name(), func() { _ = os.Remove(f.Name()) }, errors.Join(yaml.NewEncoder(f).Encode(rest), f.Close())
}
