package kube

import (
	"bytes"
	"encoding/json"
	"fmt"

	"github.com/gotune/gotune/cmd/gotune/internal/base/hint"
	"github.com/gotune/gotune/cmd/gotune/internal/record/redact"
	"github.com/gotune/gotune/cmd/gotune/internal/record/trial"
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

// requestFiles reads the body and the targets of a service, which may be nil.
func requestFiles(s *trial.Service) (secretFiles, error) {
	files := secretFiles{}
	if s == nil {
		return files, nil
	}
	single := *s
	single.TargetsFile = ""
	endpoint, err := service.NewEndpoint(&single, trial.SomePorts)
	if err != nil {
		return nil, err
	}
	if s.BodyFile != "" {
		files[bodyFile] = append([]byte{}, endpoint.Load.Requests[0].Body...)
	}
	if s.TargetsFile != "" {
		files[targetsFile], err = inlineTargets(*s)
	}
	return files, err
}

// addSecretsFile stores the originals of all that has been redacted so far, and checks that the
// files fit in a Secret.
func (b *builder) addSecretsFile() error {
	if originals := b.secrets.Originals(); len(originals) > 0 {
		b.files[secretsFile], _ = json.Marshal(originals) // strings always encode
	}
	size := len(b.files[secretsFile]) + len(b.files[bodyFile]) + len(b.files[targetsFile])
	if size > maxSecretSize {
		err := fmt.Errorf("the requests take %d KiB, and the Secret that brings them to the pod holds %d",
			size>>10, maxSecretSize>>10)
		return hint.With(err, "send fewer or smaller ones, or put them in the image and send them with --load")
	}
	return nil
}

// inlineTargets returns a service's targets as a vegeta JSON file that needs no other file. The
// URLs are paths, which suit any port. The service's own headers and body are added in the pod.
func inlineTargets(s trial.Service) ([]byte, error) {
	s.Headers, s.Body, s.BodyFile = nil, "", ""
	endpoint, err := service.NewEndpoint(&s, trial.SomePorts)
	if err != nil {
		return nil, err
	}
	var text bytes.Buffer
	for _, r := range endpoint.Load.Requests {
		fields := object{"method": r.Method, "url": r.URL.RequestURI(), "header": r.Header}
		if len(r.Body) > 0 {
			fields["body"] = r.Body
		}
		if err := json.NewEncoder(&text).Encode(fields); err != nil {
			return nil, err
		}
	}
	return text.Bytes(), nil
}

// inPod returns t with the paths that its request files have in a pod.
func (f secretFiles) inPod(t trial.Target) trial.Target {
	if t.Service == nil {
		return t
	}
	s := *t.Service
	t.Service = &s
	if f[bodyFile] != nil {
		s.BodyFile = secretDir + "/" + bodyFile
	}
	if f[targetsFile] != nil {
		s.TargetsFile = secretDir + "/" + targetsFile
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
