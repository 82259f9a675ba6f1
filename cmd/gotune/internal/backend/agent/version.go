package agent

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"

	"github.com/gotune/gotune/cmd/gotune/internal/base/hint"
)

const rebuildHint = "build the agent image from the same source as gotune with 'make agent-image', " +
	"and push it under a new tag, since nodes keep the image that they have for a tag"

// CheckVersions fails unless an agent and its gotune have the same version. Both of them call it.
// The agent does the measuring, so another one may give other results for the same order.
func CheckVersions(agent, gotune string) error {
	if agent == gotune {
		return nil
	}
	const before = "an earlier one"
	return hint.With(fmt.Errorf("the agent's version is %s, and gotune's is %s",
		cmp.Or(agent, before), cmp.Or(gotune, before)), rebuildHint)
}

// decodeAll decodes JSON, and fails for a field that v lacks. That tells apart two builds of a
// changed checkout, which have the same version.
func decodeAll(text []byte, v any) error {
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.DisallowUnknownFields()
	return decoder.Decode(v)
}
