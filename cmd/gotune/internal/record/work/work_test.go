package work_test

import (
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gotune/gotune/cmd/gotune/internal/record/space"
	"github.com/gotune/gotune/cmd/gotune/internal/record/work"
)

// record takes text in small pieces, as from a pipe. What follows a form feed is stderr.
func record(text string, settings space.Settings) *work.Output {
	stdout, stderr, _ := strings.Cut(text, "\f")
	var r work.Recorder
	for piece := range slices.Chunk([]byte(stdout), 777) {
		_, _ = r.Write(piece)
	}
	return r.Output(work.Expected{Settings: settings, Metrics: []*regexp.Regexp{regexp.MustCompile(`score=(\d+)`)}, Now: time.Unix(1798535653, 0)}, stderr)
}

func lines(n int, format string, args ...any) string {
	var b strings.Builder
	for i := range n {
		fmt.Fprintf(&b, format+"\n", append([]any{i + 1}, args...)...)
	}
	return b.String()
}

func TestOutputs(t *testing.T) {
	data := lines(5000, "row %d")
	shuffled := strings.SplitAfter(data, "\n")
	slices.Reverse(shuffled)
	twice := func(text string) []string { return []string{text, text} }
	for name, c := range map[string]struct {
		baseline  []string
		candidate string
		differs   bool
	}{
		"the same":                      {twice(data), data, false},
		"nothing on either side":        {twice(""), "", false},
		"another order":                 {twice(data), strings.Join(shuffled, ""), false},
		"a timing that repeated":        {twice("sum 5050\ntook 950 ms\n"), "sum 5050\ntook 1.02 s\n", false},
		"a timing beside the result":    {twice("sum=5050 in 0.3s (12 rows/s)"), "sum=5050 in 0.2s (19 rows/s)", false},
		"a timing after a long output":  {twice(data + "done in 2s\n"), data + "done in 1s\n", false},
		"its settings":                  {twice("GOMAXPROCS=2 GOGC= files=8\n" + data), "GOMAXPROCS=8 GOGC=400 files=8\n" + data, false},
		"a setting by no name":          {twice("using 2 for 4 files\n"), "using 8 for 4 files\n", false},
		"a setting in bytes":            {twice("limit 9223372036854775807\n"), "limit 67108864\n", false},
		"a line only where it is set":   {twice(data), "GOGC is set to 400\n" + data, false},
		"the runtime's figures":         {twice(`{"result":7,"NumGC":31,"heap_alloc":100}`), `{"result":7,"NumGC":3,"heap_alloc":900}`, false},
		"a line for each worker":        {twice(lines(2, "worker %d did 500") + "ok\n"), lines(8, "worker %d did 125") + "ok\n", false},
		"fewer reports of progress":     {twice(strings.Repeat("at 10% after 1s\n", 9) + "ok\n"), "at 55% after 1s\nok\n", false},
		"a metric":                      {twice("score=10\n"), "score=55\n", false},
		"a Unix time":                   {twice("at 1798535650 ok\n"), "at 1798535659 ok\n", false},
		"time stamps that repeated":     {twice(lines(900, "09:14:13 row %d")), lines(900, "09:14:20 row %d"), false},
		"names that vary":               {[]string{lines(900, "%d %s", "aaf3"), lines(900, "%d %s", "be07")}, lines(900, "%d %s", "c9d1"), false},
		"a first run that lists more":   {[]string{"a.go\nb.go\n", ""}, "", false},
		"a warning beside a whole run":  {twice(data), data + "\fwarning: cannot use huge pages", false},
		"a count of errors":             {twice("ok\n\fstarted"), "ok\n\ferrors: 0, 0 failed", false},
		"one run of the baseline":       {[]string{"id 3fa9\n"}, "id 77c2\n", false},
		"a worker that starts":          {twice(lines(2, "starting worker %d") + "sum 5\n"), lines(8, "starting worker %d") + "sum 5\n", false},
		"a table's column":              {twice("rows  NumGC\n5000  31\n"), "rows  NumGC\n5000  3\n", false},
		"a column of CSV":               {twice("rows,seconds\n5000,0.31\n"), "rows,seconds\n5000,0.25\n", false},
		"a shell's time":                {twice("real 0.06\nfinished in 2\n"), "real 0.05\nfinished in 1\n", false},
		"dots and bars":                 {twice("......\n10\r50\r90\nprogress: 70 rows\nsum 5\n"), "...\n60\r90\nsum 5\n", false},
		"a sum's last digit":            {twice("mean 0.30000000000000004\n"), "mean 0.30000000000000010\n", false},
		"a map's keys":                  {twice("keys red green blue\n"), "keys blue red green\n", false},
		"a warning beside a result":     {twice("sum 5\n"), "sum 5\n\fwarning: could not use huge pages", false},
		"memory":                        {twice("sum 5, peak 30 MiB\n"), "sum 5, peak 120 MiB\n", false},
		"a time with no unit":           {twice("sum 5\nsorted in 0.1\n"), "sum 5\nsorted in 0.0\n", false},
		"the size of a batch":           {twice("batches of 100 rows\n"), "batches of 400 rows\n", false},
		"rows at a time":                {twice("read 100 rows at a time\n"), "read 400 rows at a time\n", false},
		"fewer batches, on stderr":      {twice("\fwrote 90 batches\nread 900 rows in 90 steps"), "\fwrote 3 batches\nread 900 rows in 3 steps", false},
		"a last batch, on stderr":       {twice("\fwrote 100 rows\nwrote 37 rows"), "\fwrote 137 rows", false},
		"an idle worker":                {twice("worker 1: 9 rows\nworker 2: 7 rows\n"), "worker 1: 16 rows\nworker 2: 0 rows\n", false},
		"a count that varies":           {[]string{"\fsent 91 messages", "\fsent 95 messages"}, "\fsent 88 messages", false},
		"only the first batch":          {twice("processed 10000 rows\n"), "processed 400 rows\n", true},
		"no users":                      {twice("imported users: 10000\n"), "imported users: 0\n", true},
		"nothing in any shard":          {twice("shard 1: 900 rows\ndone\n"), "shard 1: 0 rows\ndone\n", true},
		"fewer rows, in a log":          {twice("\f09:14:13 processed 900 rows"), "\f09:14:15 processed 312 rows", true},
		"fewer rows, beside an ID":      {[]string{"job a3f: read 900 rows\n", "job b7c: read 900 rows\n"}, "job d11: read 312 rows\n", true},
		"giving up after a banner":      {twice("importer 2.1\n\fall done"), "importer 2.1\n\ferror: batch too large", true},
		"a wrong row of a table":        {twice("rows  NumGC\n5000  31\n"), "rows  NumGC\n4000  3\n", true},
		"nothing copied":                {twice("copied 512 MB\n"), "copied 0 MB\n", true},
		"no jobs":                       {twice("processed 1000 jobs\n"), "processed 0 jobs\n", true},
		"no rows, beside an ID":         {[]string{"read 900 rows, run a3f\n", "read 900 rows, run b7c\n"}, "read 0 rows, run d11\n", true},
		"no rows, on stderr":            {twice("\fread 900 rows"), "\fread 0 rows", true},
		"giving up in other words":      {twice("took 1s\n"), "took 0.1s\n\ftoo many open files", true},
		"giving up":                     {twice(data), "", true},
		"giving up with a word":         {twice("ok\n"), "GOGC too high\n", true},
		"giving up on stderr":           {twice(""), "\ferror: buffer too large", true},
		"a wrong result":                {twice("sum=5050\n"), "sum=4950\n", true},
		"a wrong result and a timing":   {[]string{"sum 5050 took 12ms\n", "sum 5050 took 14ms\n"}, "sum 4950 took 9ms\n", true},
		"a wrong result and a setting":  {twice("GOMAXPROCS=2 sum=5050 workers=2\n"), "GOMAXPROCS=8 sum=4950 workers=8\n", true},
		"a wrong result and a metric":   {twice("score=10 sum=5050\n"), "score=55 sum=4950\n", true},
		"a wrong result and an ID":      {[]string{"id 3fa9\nsum 5050\n", "id 77c2\nsum 5050\n"}, "id 90b1\nsum 4950\n", true},
		"a wrong row in the middle":     {twice(data + "took 2s\n"), strings.Replace(data, "row 2500\n", "row 2599\n", 1) + "took 1s\n", true},
		"a lost row":                    {twice(data), strings.Replace(data, "row 2500\n", "", 1), true},
		"a wrong row among data's time": {twice(lines(900, "09:14:13 row %d")), strings.Replace(lines(900, "09:14:13 row %d"), "row 450", "row 454", 1), true},
		"fewer rows with time stamps":   {[]string{lines(900, "09:14:13 row %d"), lines(900, "09:14:15 row %d")}, lines(800, "09:14:20 row %d"), true},
		"fewer rows with names":         {[]string{lines(900, "%d %s", "aaf3"), lines(900, "%d %s", "be07")}, lines(800, "%d %s", "c9d1"), true},
		"far less than one run":         {[]string{data}, "row 1\n", true},
	} {
		var baseline []*work.Output
		for _, text := range c.baseline {
			baseline = append(baseline, record(text, nil))
		}
		candidate := record(c.candidate, space.Settings{"GOMAXPROCS": "8", "GOGC": "400", "GOMEMLIMIT": "64MiB"})
		if got := candidate.Differs(baseline) + candidate.Suspect(baseline); got != "" != c.differs {
			t.Errorf("%s: %q", name, got)
		}
	}
}

func TestAKnobMayBeTheSizeOfTheInput(t *testing.T) {
	baseline := record("sorted 1000 items\n\fread 1000 items", space.Settings{"N": "1000"})
	larger := record("sorted 4000 items\n\fread 4000 items", space.Settings{"N": "4000"})
	if got := larger.Differs([]*work.Output{baseline, baseline}); got != "" {
		t.Error(got)
	}
}

func TestAProgramThatWritesFilesMustStillWriteThem(t *testing.T) {
	wrote := func(text string, bytes int64) *work.Output {
		o := record(text, nil)
		o.Written, o.Saved = bytes, bytes
		return o
	}
	for name, c := range map[string]struct {
		printed, stderrLines string
		bytes                int64
		differs              bool
	}{
		"nothing":               {"done\n", "", 64, true},
		"a twentieth":           {"", "", 50 << 10, true},
		"a little less":         {"", "", 800 << 10, false},
		"no temporary file":     {"sum 5050\n", "", 64, false},
		"an error, and no file": {"sum 5050\n", "\ferror: cannot write", 64, true},
	} {
		baseline := wrote(c.printed, 1<<20)
		if got := wrote(c.printed+c.stderrLines, c.bytes).Differs([]*work.Output{baseline, baseline}); got != "" != c.differs {
			t.Errorf("%s: %q", name, got)
		}
	}
}

func TestNoTextIsKept(t *testing.T) {
	stored, err := json.Marshal(record("password hunter2 31415926\n", nil))
	if err != nil || regexp.MustCompile("hunter2|31415926").Match(stored) {
		t.Errorf("%s, %v", stored, err)
	}
}

func TestResponses(t *testing.T) {
	answers := func(size int64, kinds map[string]int64) *work.Responses {
		return &work.Responses{Kinds: kinds, Bytes: 1000 * size}
	}
	encoded := func(r *work.Responses) *work.Responses {
		r.Encoded = true
		return r
	}
	full, mixed := map[string]int64{"200": 1000}, map[string]int64{"200": 700, "204 empty": 300}
	for name, c := range map[string]struct {
		baseline, candidate *work.Responses
		differs             bool
	}{
		"the same":             {answers(2000, full), answers(2000, full), false},
		"a setting is shorter": {answers(12, full), answers(9, full), false},
		"a mix, by chance":     {answers(2000, mixed), answers(1950, map[string]int64{"200": 670, "204 empty": 330}), false},
		"always redirects":     {answers(0, map[string]int64{"302 empty": 1000}), answers(0, map[string]int64{"302 empty": 1000}), false},
		"empty":                {answers(2, full), answers(0, map[string]int64{"200 empty": 1000}), true},
		"some empty":           {answers(2000, full), answers(1900, map[string]int64{"200": 950, "200 empty": 50}), true},
		"redirects":            {answers(30, full), answers(30, map[string]int64{"302": 1000}), true},
		"an empty list":        {answers(9, full), answers(2, full), true},
		"an error page":        {answers(74, full), answers(5000, full), true},
		"compressed harder":    {encoded(answers(2000, full)), encoded(answers(1500, full)), false},
		"no longer compressed": {encoded(answers(2000, full)), answers(40000, full), false},
		"compressed and cut":   {encoded(answers(2000, full)), encoded(answers(500, full)), true},
		"cut short":            {answers(2000, full), answers(1500, full), true},
	} {
		if got := c.candidate.Differs([]*work.Responses{c.baseline, c.baseline}); got != "" != c.differs {
			t.Errorf("%s: %q", name, got)
		}
	}
}

func TestOneEndpointOfSeveralMustStillAnswer(t *testing.T) {
	mix := func(sizes ...int64) *work.Responses {
		r := &work.Responses{Kinds: map[string]int64{"200": 1000}}
		for i := range 1000 {
			r.Bytes += sizes[i%len(sizes)]
			r.Sizes.Add(sizes[i%len(sizes)])
		}
		return r
	}
	baseline := []*work.Responses{mix(20000, 1020), mix(20000, 1020)}
	for size, want := range map[int64]string{
		1020: "", 1000: "", 1100: "",
		2: "50% of its responses had under 16 B, and 0% of the baseline's",
	} {
		if got := mix(20000, size).Differs(baseline); got != want {
			t.Errorf("%d bytes: got %q", size, got)
		}
	}
}

func TestDroppedRequestsAreNotHiddenByASecondTry(t *testing.T) {
	window := func(resent int64) *work.Responses {
		return &work.Responses{Kinds: map[string]int64{"200": 1000}, Bytes: 5000, Resent: resent}
	}
	for _, c := range []struct {
		baseline, run int64
		want          string
	}{
		{0, 5, ""},
		{0, 20, "2.0% of its requests were dropped and had to be sent again, and 0.0% of the baseline's"},
		{300, 500, ""},
		{300, 0, ""},
	} {
		if got := window(c.run).Differs([]*work.Responses{window(c.baseline)}); got != c.want {
			t.Errorf("%d after %d: got %q", c.run, c.baseline, got)
		}
	}
}
