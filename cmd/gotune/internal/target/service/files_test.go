package service

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/gotune/gotune/cmd/gotune/internal/record/trial"
)

func TestTheHashIsOfAllButHeaders(t *testing.T) {
	hash := func(targets, body string) string {
		dir := t.TempDir()
		for name, text := range map[string]string{"targets": targets, "body": body} {
			if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
				t.Fatal(err)
			}
		}
		files, err := ReadFiles(&trial.Service{TargetsFile: filepath.Join(dir, "targets"), BodyDir: dir})
		if err != nil {
			t.Fatal(err)
		}
		return files.hash()
	}
	first := hash("POST /a\nX-Token: 1\n@body\n", "x")
	if first != hash("# renewed\nPOST /a\nX-Token: 2\n@body\n", "x") {
		t.Error("a header or a comment changes the hash")
	}
	for targets, body := range map[string]string{"PUT /a\n@body\n": "x", "POST /b\n@body\n": "x", "POST /a\n@body\n": "y"} {
		if hash(targets, body) == first {
			t.Errorf("%q with the body %q has the same hash", targets, body)
		}
	}
}
