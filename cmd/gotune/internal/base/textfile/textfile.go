// Package textfile reads users' files, up to a size that the caller sets. [Read] returns text,
// whichever line endings and byte-order mark an editor gave it. [Bytes] returns a file as it is.
package textfile

import (
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/gotune/gotune/cmd/gotune/internal/base/hint"
	"github.com/gotune/gotune/cmd/gotune/internal/record/space"
)

// Bytes returns a file as it is. One of more than most bytes is refused without being read to its
// end.
func Bytes(path string, most int64) ([]byte, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	data, err := io.ReadAll(io.LimitReader(f, most+1))
	if err == nil && int64(len(data)) > most {
		return nil, tooLarge(path, most)
	}
	return data, err
}

func tooLarge(path string, most int64) error {
	return fmt.Errorf("%s is larger than the %s allowed", path, space.FormatSize(most))
}

// Read is [Bytes] and then [Decode].
func Read(path string, most int64) (string, error) {
	data, err := Bytes(path, most)
	if err != nil {
		return "", err
	}
	text, err := Decode(data)
	if err != nil {
		return "", fmt.Errorf("%s:%w", path, err)
	}
	return text, nil
}

var newlines = strings.NewReplacer("\r\r\n", "\n", "\r\n", "\n", "\r", "\n")

// ErrNoByteOrderMark is in the error of [Decode] for what looks like UTF-16 but does not say so.
var ErrNoByteOrderMark = errors.New("this looks like UTF-16 with no byte-order mark")

// Decode returns data as UTF-8, with a newline for every kind of line ending. The data must be
// UTF-8, or UTF-16 that begins with a byte-order mark. An error begins with the line and column.
func Decode(data []byte) (string, error) {
	text, _, err := transform.String(unicode.BOMOverride(transform.Nop), string(data))
	if err != nil {
		return "", fmt.Errorf("1:1: %w", err)
	}
	text = strings.TrimLeft(text, "\ufeff")                   // a tool may have added a mark to a file that had one
	text = strings.TrimSuffix(newlines.Replace(text), "\x1a") // DOS tools end a file with Ctrl-Z
	if err := checkText(text, 1); err != nil {
		return "", err
	}
	return text, nil
}

// checkText reports where text, which begins at that line of its file, is not UTF-8.
func checkText(text string, line int) error {
	const fix = "save the file with the encoding UTF-8"
	if utf8.ValidString(text) && !strings.Contains(text, "\x00") {
		return nil
	}
	if line == 1 && len(text) >= 2 && (text[0] == 0) != (text[1] == 0) {
		return hint.With(fmt.Errorf("1:1: %w", ErrNoByteOrderMark), fix)
	}
	column := 1
	for i, r := range text {
		if _, size := utf8.DecodeRuneInString(text[i:]); r == 0 || r == utf8.RuneError && size == 1 {
			err := fmt.Errorf("%d:%d: this is not text in UTF-8 or UTF-16 (byte %#02x)", line,
				column, text[i])
			return hint.With(err, fix)
		}
		column++
		if r == '\n' {
			line, column = line+1, 1
		}
	}
	return nil
}
