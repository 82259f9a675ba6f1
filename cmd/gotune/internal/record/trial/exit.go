package trial

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/gotune/gotune/cmd/gotune/internal/base/hint"
)

// IsOwnExit reports whether an exit status can be a program's own answer. A shell exits with 126 or
// 127 if it cannot run the program, and with 128 + N if signal N ended it. N is at most 64.
func IsOwnExit(status int) bool {
	return 0 <= status && status < 126 || 128+64 < status && status <= 255
}

// ParseExit reads an exit status to accept.
func ParseExit(text string) (int, error) {
	status, err := strconv.Atoi(strings.TrimSpace(text))
	switch {
	case err != nil || status < 0 || status > 255:
		return 0, hint.With(fmt.Errorf("%q is not an exit status", text), "give a number up to 255, such as 1")
	case !IsOwnExit(status):
		return 0, hint.With(fmt.Errorf("status %d is how a shell reports a program that was killed or did not start", status),
			"if the program itself chooses it, test for it in a shell: sh -c './app; [ $? = %d ]'", status)
	}
	return status, nil
}
