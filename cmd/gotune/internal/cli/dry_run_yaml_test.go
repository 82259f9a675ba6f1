package cli

import "testing"

func TestYAMLStringsKeepTheirValue(t *testing.T) {
	for text, want := range map[string]string{"a: b\n\tc": `"a: b\n\tc"`, "1e3": "'1e3'", "yes": "'yes'\n", "app": "app\n"} {
		if got, err := yamlString(text); err != nil || string(got) != want {
			t.Errorf("%q: got %q, %v", text, got, err)
		}
	}
}
