// Package textfile reads text as people's editors and shells save it.
package textfile

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/gotune/gotune/cmd/gotune/internal/base/hint"
	"github.com/gotune/gotune/cmd/gotune/internal/record/space"
)

// Bytes returns a file as it is. One of more than most bytes is refused without being read to its end.
func Bytes(path string, most int64) ([]byte, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	data, err := io.ReadAll(io.LimitReader(f, most+1))
	if err == nil && int64(len(data)) > most {
		return nil, fmt.Errorf("%s is larger than the %s allowed", path, space.FormatSize(most))
	}
	return data, err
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

// Decode returns UTF-8 or UTF-16 as UTF-8, with no byte-order mark and with a newline for every kind of line
// ending. Other encodings cannot be told apart, and get an error that begins with the line and column.
func Decode(data []byte) (string, error) {
	text := string(data)
	if order := byteOrder(data); order != nil {
		units := make([]uint16, len(data)/2)
		for i := range units {
			units[i] = order.Uint16(data[2*i:])
		}
		text = string(utf16.Decode(units))
	}
	// DOS tools end a file with Ctrl-Z.
	text = strings.TrimSuffix(newlines.Replace(strings.TrimLeft(text, "\ufeff")), "\x1a")
	line, column := 1, 1
	for i, r := range text {
		if _, size := utf8.DecodeRuneInString(text[i:]); r == 0 || r == utf8.RuneError && size == 1 {
			err := errors.New("this is not text in UTF-8 or UTF-16")
			return "", hint.With(fmt.Errorf("%d:%d: %w (byte %#02x)", line, column, err, text[i]), "save the file with the encoding UTF-8")
		}
		if column++; r == '\n' {
			line, column = line+1, 1
		}
	}
	return text, nil
}

// byteOrder returns nil unless data is UTF-16. With no mark, the zero beside a first ASCII character tells.
func byteOrder(data []byte) binary.ByteOrder {
	switch {
	case len(data) < 2 || len(data)%2 != 0:
		return nil
	case bytes.HasPrefix(data, []byte{0xff, 0xfe}), data[0] != 0 && data[1] == 0:
		return binary.LittleEndian
	case bytes.HasPrefix(data, []byte{0xfe, 0xff}), data[0] == 0 && data[1] != 0:
		return binary.BigEndian
	}
	return nil
}
