package textfile

import (
	"errors"
	"strings"
	"testing"
	"unicode/utf8"
)

var forms = []string{
	"\ufeff\ufeffa: é\n",
	"a: é\n", "a: é\r\n", "a: é\r", "\ufeffa: é\n", "a: é\r\n\x1a",
	"\xff\xfea\x00:\x00 \x00\xe9\x00\r\x00\n\x00", "\xfe\xff\x00a\x00:\x00 \x00\xe9\x00\n",
}

func TestDecode(t *testing.T) {
	for _, form := range forms {
		if text, err := Decode([]byte(form)); text != "a: é\n" {
			t.Errorf("%q: got %q, %v", form, text, err)
		}
	}
	if _, err := Decode([]byte("é\ncaf\xe9")); err == nil || !strings.HasPrefix(err.Error(), "2:4: this is not text in UTF-8") {
		t.Errorf("Latin-1: got %v", err)
	}
}

func TestUTF16NeedsItsMark(t *testing.T) {
	for _, form := range []string{"a\x00:\x00\n\x00", "\x00a\x00:\x00\n"} {
		if text, err := Decode([]byte(form)); !errors.Is(err, ErrNoByteOrderMark) {
			t.Errorf("%q: got %q, %v", form, text, err)
		}
	}
}

func TestEndlessFileIsRefused(t *testing.T) {
	if _, err := Read("/dev/zero", 1024); err == nil || !strings.Contains(err.Error(), "larger than the 1KiB allowed") {
		t.Errorf("got %v", err)
	}
}

func FuzzDecode(f *testing.F) {
	for _, form := range forms {
		f.Add([]byte(form))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		if text, _ := Decode(data); !utf8.ValidString(text) || strings.ContainsAny(text, "\r\x00") {
			t.Errorf("got %q", text)
		}
	})
}
