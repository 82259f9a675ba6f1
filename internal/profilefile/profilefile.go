// Package profilefile reads and writes the JSON file of a [policy.Profile]. "gotune export" calls
// [Encode]; "gotune run" and package profile call [Read] or [Parse]. It is separate from package
// policy so that the blank import need not link encoding/json.
package profilefile

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"

	"github.com/gotune/gotune/internal/policy"
)

const (
	// Version is the format's. Any new field raises it: an older reader that skipped a condition would apply settings
	// that were not proved.
	Version = 1

	// maxSize, in bytes, is far more than a profile takes, and keeps a wrong path from filling a service's memory.
	maxSize = 256 << 10
)

type file struct {
	Version    int              `json:"gotune_profile"`
	About      []string         `json:"about,omitempty"`
	Settings   map[string]value `json:"settings"`
	Conditions *conditions      `json:"conditions"`
}

type conditions struct {
	Go       string  `json:"go"`
	CPUs     int     `json:"cpus"`
	CPUQuota float64 `json:"cpu_quota"`
	Memory   int64   `json:"memory_limit"`
	LiveHeap int64   `json:"live_heap"`
}

// A value is a string, or a number as someone who edits the file would write it.
type value string

func (v *value) UnmarshalJSON(data []byte) error {
	if data[0] >= '0' && data[0] <= '9' {
		*v = value(data)
		return nil
	}
	return json.Unmarshal(data, (*string)(v))
}

// Encode returns the file for p, with some sentences for people. It refuses what [Parse] would.
func Encode(p *policy.Profile, about ...string) ([]byte, error) {
	if err := check(p); err != nil {
		return nil, err
	}
	proved := conditions(p.Proved)
	f := file{Version: Version, About: about, Settings: map[string]value{}, Conditions: &proved}
	for name, text := range p.Settings {
		f.Settings[name] = value(text)
	}
	var out bytes.Buffer
	enc := json.NewEncoder(&out)
	enc.SetIndent("", "  ")
	enc.SetEscapeHTML(false)
	if err := enc.Encode(f); err != nil {
		return nil, err
	}
	if out.Len() > maxSize {
		return nil, errTooLarge
	}
	return out.Bytes(), nil
}

var errTooLarge = errors.New("it is too large to be a profile")

// Read is [Parse] for a file. Its errors leave out the path.
func Read(path string) (*policy.Profile, error) {
	data, err := readRegular(path)
	if pathErr := new(fs.PathError); errors.As(err, &pathErr) {
		return nil, pathErr.Err
	} else if err != nil {
		return nil, err
	}
	return Parse(data)
}

func readRegular(path string) ([]byte, error) {
	// Opening a named pipe would wait for a writer. Docker mounts a folder in place of a file that is missing.
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return nil, errors.New("it is not a regular file")
	}
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	return io.ReadAll(io.LimitReader(f, maxSize+1))
}

// Parse returns the profile in data. Any invalid part makes it an error, since the settings were
// only proved together.
func Parse(data []byte) (*policy.Profile, error) {
	data = bytes.TrimPrefix(data, []byte("\ufeff"))
	switch {
	case len(data) > maxSize:
		return nil, errTooLarge
	case len(bytes.TrimSpace(data)) == 0:
		return nil, errors.New("it is empty")
	case bytes.IndexByte(data, 0) >= 0:
		return nil, errors.New("it is not text in UTF-8")
	}
	var head struct {
		Version int `json:"gotune_profile"`
	}
	err := json.Unmarshal(data, &head)
	if syntax := new(json.SyntaxError); errors.As(err, &syntax) {
		return nil, fmt.Errorf("line %d: %w", 1+bytes.Count(data[:max(syntax.Offset-1, 0)], []byte{'\n'}), err)
	}
	switch kind := new(json.UnmarshalTypeError); {
	case errors.As(err, &kind) && kind.Field != "":
		return nil, fmt.Errorf("gotune_profile takes a whole number such as %d, not this %s", Version, kind.Value)
	case head.Version < 1:
		return nil, errors.New(`it has no "gotune_profile" version, so it is not a profile`)
	case head.Version > Version:
		return nil, fmt.Errorf("it is of version %d, which needs a newer gotune", head.Version)
	}

	var f file
	dec := json.NewDecoder(bytes.NewReader(data))
	dec.DisallowUnknownFields() // a misspelt condition would otherwise go unchecked
	err = dec.Decode(&f)
	if kind := new(json.UnmarshalTypeError); errors.As(err, &kind) {
		return nil, fmt.Errorf("%s cannot take this %s", kind.Field, kind.Value)
	} else if err != nil {
		return nil, errors.New(strings.TrimPrefix(err.Error(), "json: "))
	}
	if f.Settings == nil || f.Conditions == nil {
		return nil, errors.New(`it needs both "settings" and "conditions"`)
	}
	p := &policy.Profile{Settings: map[string]string{}, Proved: policy.Conditions(*f.Conditions)}
	for name, text := range f.Settings {
		p.Settings[name] = string(text)
	}
	if err := check(p); err != nil {
		return nil, err
	}
	return p, nil
}

func check(p *policy.Profile) error {
	switch c := p.Proved; {
	case c.CPUs < 0 || c.CPUQuota < 0 || c.Memory < 0 || c.LiveHeap < 0:
		return errors.New("a condition is negative")
	case c.Go != "" && !strings.Contains(c.Go, "go1."):
		return fmt.Errorf("%q is not a version of Go, like go1.26.2", c.Go)
	}
	for _, name := range p.Names() {
		text := p.Settings[name]
		if !isIdentifier(name) || name == policy.Marker || name == policy.ProfileVariable {
			return fmt.Errorf("%q cannot name a setting", name)
		}
		if text == "" || strings.ContainsRune(text, 0) {
			return fmt.Errorf("%s cannot be %q", name, text)
		}
		if advice := policy.CheckSetting(name, text); advice != "" {
			return fmt.Errorf("%s cannot be %q: %s", name, text, advice)
		}
	}
	return nil
}

// isIdentifier reports whether a shell would take name as a variable's, as it must for "gotune run --print".
func isIdentifier(name string) bool {
	const digits, letters = "0123456789", "_abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
	return name != "" && strings.Trim(name, digits+letters) == "" && !strings.Contains(digits, name[:1])
}
