package promapi

import (
	"context"
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"math"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/gotune/gotune/cmd/gotune/internal/advise/remote"
	"github.com/gotune/gotune/cmd/gotune/internal/base/hint"
)

const token = "sesame-1234"

// connect returns a client whose pauses are only noted.
func connect(t *testing.T, address string, access remote.Access) (*Client, *[]time.Duration) {
	t.Helper()
	server, err := remote.New(address, access)
	if err != nil {
		t.Fatal(err)
	}
	c, pauses := New(server), new([]time.Duration)
	c.Wait = func(_ context.Context, pause time.Duration, _ error) error {
		*pauses = append(*pauses, pause)
		return nil
	}
	return c, pauses
}

func serve(t *testing.T, h http.HandlerFunc) string {
	s := httptest.NewServer(h)
	t.Cleanup(s.Close)
	return s.URL
}

func read(c *Client, g Grid) (Values, error) {
	values := NewValues(g.Len())
	return values, c.Range(context.Background(), g, func(window string) string { return "f(x" + window + ")" }, func(Labels) Values { return values })
}

// answer gives each time that a query asks for as its own value.
func answer(w http.ResponseWriter, r *http.Request) {
	if at := r.FormValue("time"); at != "" {
		fmt.Fprintf(w, `{"status":"success","data":{"resultType":"vector","result":[{"metric":{},"value":[%s,"%[1]s"]}]}}`, at)
		return
	}
	var pairs []string
	for at := number(r, "start"); at <= number(r, "end"); at += number(r, "step") {
		pairs = append(pairs, fmt.Sprintf(`[%d, "%[1]d"]`, at))
	}
	fmt.Fprintf(w, `{"status":"success","data":{"resultType":"matrix","result":[{"metric":{},"values":[%s]}]}}`, strings.Join(pairs, ",\n"))
}

func number(r *http.Request, name string) int64 {
	n, _ := strconv.ParseInt(r.FormValue(name), 10, 64)
	return n
}

func reply(status int, body string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(status)
		_, _ = io.WriteString(w, body)
	}
}

const hour = 3600

var twoSteps = NewGrid(0, 120, 60)

func TestBadAnswers(t *testing.T) {
	const empty = `"data":{"resultType":"matrix","result":[]}`
	for name, test := range map[string]struct {
		handler  http.HandlerFunc
		requests int
		says     []string
	}{
		"a page":         {reply(200, "\n<!doctype html><form>"), 1, []string{"HTML page", "/api/v1/query", "login"}},
		"a scrape":       {reply(200, "# HELP go_info"), 1, []string{"one program's metrics", "leave out --prometheus"}},
		"other JSON":     {reply(200, `{"ok":true}`), 1, []string{"not that of Prometheus"}},
		"half":           {reply(200, `{"status":"success","data":{"result":[{"metric":{},"values":[[60,"1"]`), 1, []string{"cut off"}},
		"no result":      {reply(200, `{"status":"success"}`), 1, []string{"holds no result"}},
		"no number":      {reply(200, `{"status":"success","data":{"result":[{"values":[[60,"many"]]}]}}`), 1, []string{"not that of Prometheus"}},
		"warnings":       {reply(200, `{"status":"success","warnings":["store b is down"],`+empty+`}`), tries, []string{"only part", "store b is down"}},
		"isPartial":      {reply(200, `{"status":"success","isPartial":true,`+empty+`}`), tries, []string{"only part", "try again"}},
		"401":            {reply(401, token), 1, []string{"401 Unauthorized", "did not take the credentials"}},
		"404":            {reply(404, "404 page not found"), 1, []string{"404", "/select/0/prometheus"}},
		"422":            {reply(422, `{"status":"error","error":"too many samples"}`), 1, []string{"too many samples", "--selector"}},
		"429":            {reply(429, "slow down"), tries, []string{"429 Too Many Requests: slow down", "try again later"}},
		"503":            {reply(503, "<html>down</html>"), tries, []string{"503 Service Unavailable;", "try again later"}},
		"the token back": {reply(500, "bad token "+token+"\x1b[2J"), tries, []string{"bad token REDACTED"}},
		"a long pause": {func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Retry-After", "3600")
			w.WriteHeader(429)
		}, 1, []string{"429"}},
		"a lost end":      {func(w http.ResponseWriter, _ *http.Request) { w.Header().Set("Content-Length", "99") }, tries, []string{"cut off"}},
		"no end to body":  {func(w http.ResponseWriter, _ *http.Request) { _, _ = io.Copy(w, zeros{}) }, 1, []string{"too large", "32"}},
		"an error as 200": {reply(200, `{"status":"error","error":"no tenant"}`), 1, []string{"no tenant"}},
	} {
		t.Run(name, func(t *testing.T) {
			c, pauses := connect(t, serve(t, test.handler), remote.Access{Token: token})
			_, err := read(c, twoSteps)
			if err == nil {
				t.Fatal("it was taken for an answer")
			}
			text := hint.OneLine(err)
			for _, words := range test.says {
				if !strings.Contains(text, words) {
					t.Errorf("%q lacks %q", text, words)
				}
			}
			if strings.Contains(text, token) || strings.Contains(text, "\x1b") || len(*pauses)+1 != test.requests {
				t.Errorf("%q, after the pauses %v", text, *pauses)
			}
		})
	}
}

type zeros struct{}

func (zeros) Read(p []byte) (int, error) { clear(p); return len(p), nil }

func TestNothingGoesToAnotherAddress(t *testing.T) {
	other := serve(t, func(http.ResponseWriter, *http.Request) { t.Error("the redirect was followed") })
	c, _ := connect(t, serve(t, http.RedirectHandler(other+"/login?state=abc", http.StatusTemporaryRedirect).ServeHTTP), remote.Access{Token: token})
	if _, err := read(c, twoSteps); err == nil || !strings.Contains(hint.OneLine(err), "redirect to "+other+"/login;") {
		t.Errorf("got %v", err)
	}
}

func TestBacksOff(t *testing.T) {
	statuses := []int{503, 429, 502}
	c, pauses := connect(t, serve(t, func(w http.ResponseWriter, r *http.Request) {
		if r.FormValue("partial_response") != "false" || r.FormValue("deny_partial_response") != "1" {
			t.Errorf("it would take a partial answer: %v", r.Form)
		}
		if len(statuses) == 0 {
			answer(w, r)
			return
		}
		if statuses[0] == 429 {
			w.Header().Set("Retry-After", "7")
		}
		w.WriteHeader(statuses[0])
		statuses = statuses[1:]
	}), remote.Access{})
	values, err := read(c, twoSteps)
	if err != nil || !slices.Equal(values, Values{60, 120}) || !slices.Equal(*pauses, []time.Duration{time.Second, 7 * time.Second, 4 * time.Second}) {
		t.Errorf("got %v and %v after %v", values, err, *pauses)
	}
}

func TestLongRangesAreSplit(t *testing.T) {
	grid, refusals, failAfter := NewGrid(100, 30*24*hour+500, 8*hour), 0, int64(math.MaxInt64)
	var queries []string
	c, _ := connect(t, serve(t, func(w http.ResponseWriter, r *http.Request) {
		queries = append(queries, r.FormValue("query"))
		switch {
		case r.Method == http.MethodPost: // as behind a proxy that only reads
			w.WriteHeader(http.StatusMethodNotAllowed)
		case number(r, "end")-number(r, "start") > 48*hour:
			refusals++
			reply(422, `{"status":"error","error":"too many samples"}`)(w, r)
		case number(r, "end") > failAfter:
			w.WriteHeader(http.StatusInternalServerError)
		default:
			answer(w, r)
		}
	}), remote.Access{})
	values, err := read(c, grid)
	for i, v := range values {
		if _, end := grid.Bounds(i); v != float64(end) || err != nil {
			t.Fatalf("step %d is %v, want %d: %v", i, v, end, err)
		}
	}
	if refusals != 2 || queries[0] != "f(x[28800s])" || queries[len(queries)-1] != "f(x[500s])" {
		t.Errorf("%d refusals, of the queries %q", refusals, queries)
	}
	failAfter = 20 * 24 * hour
	if _, err := read(c, grid); err == nil {
		t.Error("one slice failed, and the rest was taken for the whole")
	}
}

func TestOnlyFiniteNumbersAreKept(t *testing.T) {
	c, _ := connect(t, serve(t, reply(200, `{"status":"success","warnings":["PromQL info: it might not be a counter"],"data":{"result":[
		{"values":[[60,"NaN"],[120,"+Inf"],[180,"7"],[9000,"1"]]},{"values":[[180.000,"5"]]}]}}`)), remote.Access{})
	if values, err := read(c, NewGrid(0, 180, 60)); err != nil || fmt.Sprint(values) != "[NaN NaN 7]" {
		t.Errorf("got %v, %v", values, err)
	}
}

func TestCredentials(t *testing.T) {
	var got *http.Request
	s := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { got = r; answer(w, r) }))
	s.Config.ErrorLog = log.New(io.Discard, "", 0)
	s.StartTLS()
	defer s.Close()
	c, _ := connect(t, s.URL, remote.Access{})
	if _, err := read(c, twoSteps); err == nil || !strings.Contains(hint.OneLine(err), "--cacert") {
		t.Errorf("an unknown CA gave %v", err)
	}

	ca := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: s.Certificate().Raw})
	c, _ = connect(t, strings.Replace(s.URL, "//", "//me:p%40ss@", 1)+"/prometheus/", remote.Access{CA: ca, Headers: []string{"x-scope-orgid: shop"}})
	if _, err := read(c, twoSteps); err != nil {
		t.Fatal(err)
	}
	name, password, _ := got.BasicAuth()
	if name != "me" || password != "p@ss" || got.Header.Get("X-Scope-OrgID") != "shop" || got.URL.Path != "/prometheus/api/v1/query_range" || c.Address() != s.URL+"/prometheus/" {
		t.Errorf("%s got %s with %v", c.Address(), got.URL, got.Header)
	}

	for address, access := range map[string]remote.Access{
		"http://me:" + token + "@host": {Token: token}, "me:" + token + "@host": {}, "http://me:1/" + token + "@host": {},
		"http://a": {Token: token + "\nX: y"}, "http://b": {CA: []byte(token)}, "http://c": {Headers: []string{token}},
	} {
		if _, err := remote.New(address, access); err == nil || strings.Contains(hint.OneLine(err), token) {
			t.Errorf("%s with %v gave %v", address, access, err)
		}
	}
}

func TestSelectorsStayText(t *testing.T) {
	for text, want := range map[string]string{
		``:                                  ``,
		`namespace="shop"`:                  `namespace="shop"`,
		` { a = 'b"c' , d!~"e\\.f|}", } `:   `a="b\"c",d!~"e\\.f|}"`,
		"namespace=shop,pod=~api-.*,a!=`b`": `namespace="shop",pod=~"api-.*",a!="b"`,
		`a="b"} or up{c="d"`:                "no label matcher",
		`{a="b"}[1d]`:                       "no label matcher",
		`a="b" # c`:                         "no label matcher",
		`a=="b"`:                            "no label matcher",
		`shop`:                              "no label matcher",
		`a=~"("`:                            "pattern is wrong",
		`a="\."`:                            "backslash",
		`__name__="up"`:                     "by name",
	} {
		s, err := ParseSelector(text)
		if err == nil && s.String() != want || err != nil && (strings.Contains(want, "=") || want == "" || !strings.Contains(err.Error(), want)) {
			t.Errorf("%s gave %s and %v, want %s", text, s, err, want)
		}
	}
	if got, want := (Selector{OneOf("pod", "b.c", `a"|`, "b.c")}).Of("up"), `up{pod=~"a\"\\||b\\.c"}`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
