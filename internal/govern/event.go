package govern

import (
	"math"
	"os"
	"strconv"
)

// An Event is a warning, or says what a setting now is and why.
type Event struct {
	Warning string
	Mistake bool // the warning is about something that the user asked for and will not get

	Setting string // GOMAXPROCS, GOMEMLIMIT or GOGC
	Value   int64
	Reason  string
}

// The reasons that an [Event] gives for a setting's value.
const (
	byUser    = "set in the environment"
	byProgram = "set by the program"
	byRuntime = "the runtime's own choice"
	noLimit   = "no limit"
	byProfile = "the profile"
)

func (e Event) String() string {
	switch {
	case e.Warning != "":
		return "warning: " + e.Warning
	case e.Value == math.MaxInt64 || e.Value < 0:
		return e.Setting + "=off: " + e.Reason
	}
	return e.Setting + "=" + strconv.FormatInt(e.Value, 10) + ": " + e.Reason
}

func (c *Config) log(e Event) {
	defer func() { _ = recover() }() // a broken logger is no reason to end the program
	if c.Log != nil {
		c.Log(e)
	}
}

// LogToStderr is the logger of the blank imports. It writes only mistakes, unless GOTUNE_LOG is 1.
func LogToStderr(e Event) {
	if on, _ := strconv.ParseBool(os.Getenv("GOTUNE_LOG")); on || e.Mistake {
		_, _ = os.Stderr.WriteString("gotune: " + e.String() + "\n")
	}
}
