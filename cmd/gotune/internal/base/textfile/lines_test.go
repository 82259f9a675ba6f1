package textfile

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func FuzzLinesAgreeWithRead(f *testing.F) {
	for _, text := range []string{
		"", "a", "a\n\nb\n", "\ufeff\ufeffa\r\nb\r\r\nc\rd\r\r\re\r", "a\n\x1a", "a\nb\xe9", "a\x00b\x00", "\n\x00",
		"\xff\xfea\x00\r\x00\n\x00\xe9\x00", strings.Repeat("x", 4095) + "\r\r\n" + strings.Repeat("y\r\n", 2000),
		strings.Repeat("x", 20_001),
	} {
		f.Add([]byte(text))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		const most = 20_000
		path := filepath.Join(t.TempDir(), "text")
		if err := os.WriteFile(path, data, 0o600); err != nil {
			t.Fatal(err)
		}
		want, wantErr := Read(path, most)
		var lines []string
		var gotErr error
		for line, err := range Lines(path, most) {
			lines, gotErr = append(lines, line), err
		}
		if errors.Is(wantErr, ErrNoByteOrderMark) && gotErr != nil && bytes.ContainsAny(data, "\r\n") {
			return // a first line may be too short to show that it is UTF-16, and a NUL is reported
		}
		got := strings.Join(lines, "\n")
		if fmt.Sprint(gotErr) != fmt.Sprint(wantErr) ||
			wantErr == nil && strings.TrimRight(got, "\n") != strings.TrimRight(want, "\n") {
			t.Errorf("got %q, %v; want %q, %v", got, gotErr, want, wantErr)
		}
	})
}
