package loadtool

import (
	"math"
	"regexp"
	"strconv"
	"strings"

	"github.com/gotune/gotune/cmd/gotune/internal/record/work"
)

// Responses returns what the summary tells of the responses, which is only their size. It returns
// nil if the tool gives none, or if so many requests failed that error pages may account for it.
func (s *Summary) Responses() *work.Responses {
	const mostFailed = 0.01
	if !s.hasSize || float64(s.Failed) >= mostFailed*float64(s.Succeeded) {
		return nil
	}
	return &work.Responses{Kinds: map[string]int64{"any": s.Succeeded}, Bytes: int64(s.received), Encoded: s.rough}
}

// readSize reads the bytes that were received, if re finds them. Its groups are the number and the
// unit's prefix, such as K. step is what a K stands for.
func (s *Summary) readSize(re *regexp.Regexp, text string, step float64) {
	m := re.FindStringSubmatch(text)
	if m == nil {
		return
	}
	power := 0
	if m[2] != "" {
		power = 1 + strings.Index("KMGT", strings.ToUpper(m[2]))
	}
	number, err := strconv.ParseFloat(m[1], 64)
	s.received, s.hasSize = number*math.Pow(step, float64(power)), err == nil
}
