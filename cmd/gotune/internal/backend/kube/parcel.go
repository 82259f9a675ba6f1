package kube

import (
	"bytes"
	"encoding/json"
	"fmt"

	"github.com/gotune/gotune/cmd/gotune/internal/base/hint"
	"github.com/gotune/gotune/cmd/gotune/internal/record/redact"
	"github.com/gotune/gotune/cmd/gotune/internal/record/trial"
	"github.com/gotune/gotune/cmd/gotune/internal/target"
)

// A parcel holds, by file name, what a service's load needs from this machine and what must not show in a Job. It
// travels as a Secret.
type parcel map[string][]byte

const (
	secretsFile = "secrets.json"
	bodyFile    = "body"
	targetsFile = "targets.json"
	// largestParcel is the API's bound on a Secret.
	largestParcel = 1 << 20
)

func pack(s *trial.Service) (parcel, error) {
	p := parcel{}
	if s == nil {
		return p, nil
	}
	single := *s
	single.TargetsFile = ""
	endpoint, err := target.NewEndpoint(&single, trial.SomePorts)
	if err != nil {
		return nil, err
	}
	if s.TargetsFile != "" {
		if p[targetsFile], err = flatten(*s); err != nil {
			return nil, err
		}
	}
	if s.BodyFile != "" {
		p[bodyFile] = append([]byte{}, endpoint.Load.Requests[0].Body...)
	}
	return p, nil
}

// packSecrets puts in the parcel what the masked texts stand for, and checks that it all fits.
func (b *builder) packSecrets() error {
	p := b.parcel
	if originals := b.secrets.Originals(); len(originals) > 0 {
		p[secretsFile], _ = json.Marshal(originals) // strings cannot fail
	}
	if size := len(p[secretsFile]) + len(p[bodyFile]) + len(p[targetsFile]); size > largestParcel {
		return hint.With(fmt.Errorf("the requests take %d KiB, and a Secret, which brings them to the pod, holds %d", size>>10, largestParcel>>10),
			"send fewer or smaller ones, or put them in the image and send them with --load")
	}
	return nil
}

// flatten returns a service's targets with their bodies inside, and as paths, which suit any port. What they take
// from the service's own headers and body is left for the pod to add.
func flatten(s trial.Service) ([]byte, error) {
	s.Headers, s.Body, s.BodyFile = nil, "", ""
	endpoint, err := target.NewEndpoint(&s, trial.SomePorts)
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

// ship returns t as a pod is to see it: with the parcel's files.
func (p parcel) ship(t trial.Target) trial.Target {
	if t.Service == nil {
		return t
	}
	s := *t.Service
	t.Service = &s
	if p[bodyFile] != nil {
		s.BodyFile = parcelDir + "/" + bodyFile
	}
	if p[targetsFile] != nil {
		s.TargetsFile = parcelDir + "/" + targetsFile
	}
	return t
}

// secret returns the Secret of the Job with that name and UID. It goes when the Job does.
func (b *builder) secret(name, uid string) object {
	s := b.blankSecret(name).without("stringData")
	s["data"] = b.parcel
	s.child("metadata").add("ownerReferences", object{"apiVersion": "batch/v1", "kind": "Job", "name": name, "uid": uid})
	return s
}

func (b *builder) blankSecret(name string) object {
	blanks := object{}
	for file := range b.parcel {
		blanks[file] = redact.Mask
	}
	return object{
		"apiVersion": "v1", "kind": "Secret", "immutable": true, "stringData": blanks,
		"metadata": object{"name": name, "labels": object{managerLabel: "gotune", experimentLabel: b.id}},
	}
}
