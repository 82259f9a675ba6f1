package trial

import (
	"fmt"
	"regexp"
)

// OwnStdin is a target's Stdin when the user asks for gotune's own, until that has been read.
const OwnStdin = "-"

// PipedName returns a target's Stdin for an input that came through gotune's own. It has enough of
// the hash to tell a wrong input from the right one, and too little to tell what a short one was.
func PipedName(size int64, hash []byte) string {
	return fmt.Sprintf("%s%d:%x", OwnStdin, size, hash[:2])
}

var pipedName = regexp.MustCompile(`^-(\d+:[0-9a-f]{4})?$`)

// IsPiped reports whether a target's Stdin stands for gotune's own, and not for a file.
func IsPiped(stdin string) bool { return pipedName.MatchString(stdin) }
