package kube

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/gotune/gotune/cmd/gotune/internal/base/hint"
	"github.com/gotune/gotune/cmd/gotune/internal/record/redact"
	"github.com/gotune/gotune/cmd/gotune/internal/record/trial"
	"github.com/gotune/gotune/cmd/gotune/internal/target/load"
	"github.com/gotune/gotune/cmd/gotune/internal/target/service"
)

// secretFiles holds the files of a Job's Secret, by name: the secrets that were redacted from the
// Job, and the request files that a service's load needs from this machine.
type secretFiles map[string][]byte

const (
	secretsFile = "secrets.json"
	bodyFile    = "body"
	targetsFile = "targets.json"

	maxSecretSize = 1 << 20 // the API server's limit
)

// addRequestFiles reads the body and the targets of a service, which may be nil.
func (b *builder) addRequestFiles(s *trial.Service) error {
	if s == nil {
		return nil
	}
	endpoint, err := service.NewEndpoint(s, trial.SomePorts)
	if err != nil {
		return err
	}
	requests, prefix := endpoint.Load.Requests, b.filePrefix(s)
	if s.BodyFile != "" {
		b.files[prefix+bodyFile] = []byte(requests.Base.Body)
	}
	if requests.Targets != nil {
		err = b.files.addTargets(prefix, requests.Targets)
	}
	return err
}

// filePrefix begins the names of a service's files in the Secret. Inputs that have the same files share them.
func (b *builder) filePrefix(s *trial.Service) string {
	for i := range b.plan.Inputs() {
		if own := b.plan.On(i).Target.Service; own != nil && own.BodyFile == s.BodyFile && own.TargetsFile == s.TargetsFile {
			if i > 0 {
				return fmt.Sprintf("input-%d-", i+1)
			}
			break
		}
	}
	return ""
}

// addSecretsFile stores the originals of all that has been redacted so far, and checks that the
// files fit in a Secret.
func (b *builder) addSecretsFile() error {
	if originals := b.secrets.Originals(); len(originals) > 0 {
		b.files[secretsFile], _ = json.Marshal(originals) // strings always encode
	}
	size := 0
	for _, content := range b.files {
		size += len(content)
	}
	if size > maxSecretSize {
		err := fmt.Errorf("the requests take %d KiB, and the Secret that brings them to the pod holds %d",
			size>>10, maxSecretSize>>10)
		return hint.With(err, "send fewer or smaller ones, or put them in the image and send them with --load")
	}
	return nil
}

// addTargets writes the targets as JSON, and each body that they name as one file beside them. The
// service's own headers and body are added in the pod.
func (f secretFiles) addTargets(prefix string, targets *load.Targets) error {
	var text bytes.Buffer
	names := map[string]string{} // of the bodies' files in the Secret, by their paths here
	for i := range targets.Len() {
		t := targets.At(i)
		if origin, rest := load.SplitOrigin(t.URL); !strings.Contains(origin, "@") {
			t.URL = "/" + strings.TrimPrefix(rest, "/") // with no password, the origin is the service's
		}
		fields := object{"method": t.Method, "url": t.URL, "header": t.Header}
		if t.BodyFile == "" && t.Body != "" {
			fields["body"] = []byte(t.Body)
		}
		if err := json.NewEncoder(&text).Encode(fields); err != nil {
			return err
		}
		if t.BodyFile == "" {
			continue
		}
		path := targets.Bodies[t.BodyFile].Path
		if names[path] == "" {
			names[path] = fmt.Sprintf("%s-%d", prefix+bodyFile, len(names)+1)
			f[names[path]] = []byte(t.Body)
		}
		fmt.Fprintf(&text, "@%s\n", names[path])
	}
	f[prefix+targetsFile] = text.Bytes()
	return nil
}

// inPod returns t with the paths that its request files have in a pod.
func (b *builder) inPod(t trial.Target) trial.Target {
	if t.Service == nil {
		return t
	}
	s, prefix := *t.Service, b.filePrefix(t.Service)
	t.Service = &s
	if s.BodyFile != "" {
		s.BodyFile = secretDir + "/" + prefix + bodyFile
	}
	if b.files[prefix+targetsFile] != nil {
		s.TargetsFile, s.BodyDir = secretDir+"/"+prefix+targetsFile, secretDir
	}
	return t
}

// secret returns the Secret of the Job with that name and UID. It is deleted with the Job.
func (b *builder) secret(name, uid string) object {
	s := b.redactedSecret(name).without("stringData")
	s["data"] = b.files
	owner := object{"apiVersion": "batch/v1", "kind": "Job", "name": name, "uid": uid}
	s.child("metadata").add("ownerReferences", owner)
	return s
}

// redactedSecret returns a Job's Secret without the contents of its files.
func (b *builder) redactedSecret(name string) object {
	blanks := object{}
	for file := range b.files {
		blanks[file] = redact.Mask
	}
	return object{
		"apiVersion": "v1", "kind": "Secret", "immutable": true, "stringData": blanks,
		"metadata": object{"name": name, "labels": object{managerLabel: "gotune", experimentLabel: b.id}},
	}
}
