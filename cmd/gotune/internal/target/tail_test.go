package target

import (
	"fmt"
	"strings"
	"testing"
	"unicode/utf8"
)

func TestTail(t *testing.T) {
	var tail Tail
	for i := range 100_000 {
		fmt.Fprintf(&tail, "line %d\r\n", i)
	}
	if got := tail.String(); !strings.HasPrefix(got, "line 99980\nline 99981\n") || !strings.HasSuffix(got, "\nline 99999") {
		t.Errorf("got %q", got)
	}

	fmt.Fprint(&tail, "panic: the cause\n", strings.Repeat("goroutine\n", 200))
	if got := tail.String(); !strings.HasPrefix(got, "panic: the cause\ngoroutine\n") || !strings.HasSuffix(got, "(and 181 more lines)") {
		t.Errorf("got %q", got)
	}

	fmt.Fprint(&tail, strings.Repeat("é\xff", 1<<20), "end")
	if got := tail.String(); !utf8.ValidString(got) || len(got) > 3*tailWidth || !strings.HasSuffix(got, "end") {
		t.Errorf("got %q", got)
	}
	if cap(tail.text) > 8*tailBytes {
		t.Errorf("it holds %d bytes", cap(tail.text))
	}
}
