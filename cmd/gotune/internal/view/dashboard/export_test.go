package dashboard_test

import (
	"encoding/base64"
	"encoding/json"
	"html"
	"slices"
	"strings"
	"testing"

	"github.com/gotune/gotune/cmd/gotune/internal/record"
	"github.com/gotune/gotune/cmd/gotune/internal/testkit/sample"
	"github.com/gotune/gotune/cmd/gotune/internal/view/export"
)

// byArgument returns an improved experiment whose one knob is an argument.
func byArgument() *record.Experiment {
	e := sample.Improved()
	e.Plan.Target.Command = []string{"./indexer", "-percent", "{GOGC}"}
	return e
}

func TestEveryDeploymentIsOfferedWithItsNotes(t *testing.T) {
	for _, e := range []*record.Experiment{sample.Improved(), byArgument(), sample.Variants()["no-gain"]} {
		s := newUserSite(t)
		s.put(e)
		page := html.UnescapeString(s.want(200, "GET /e/last", "").Body.String())
		for _, format := range export.Formats() {
			var text strings.Builder
			notes, err := format.Write(&text, e, export.Options{})
			offered := strings.Contains(page, `id="export-`+format.Name+`"`)
			if offered != (format.ForDeployment() && e.Outcome.Verdict.Recommends()) {
				t.Errorf("%s, %s: offered is %t", e.Outcome.Verdict, format.Name, offered)
			}
			if err != nil || !format.ForDeployment() {
				continue
			}
			wanted := slices.Concat(notes, []string{text.String(), base64.StdEncoding.EncodeToString([]byte(text.String()))})
			if i := slices.IndexFunc(wanted, func(part string) bool { return !strings.Contains(page, part) }); offered && i >= 0 {
				t.Errorf("%s: the page lacks %s", format.Name, wanted[i])
			}

			path := "GET " + one + "/export/" + format.Name
			if w := s.want(200, path, ""); w.Body.String() != text.String() || !slices.Equal(w.Header().Values("Gotune-Note"), notes) {
				t.Errorf("%s: got %q with %v, want %q with %q", format.Name, w.Body, w.Header(), &text, notes)
			}
			var whole struct {
				Text  string
				Notes []string
			}
			err = json.Unmarshal(s.want(200, path+"?notes=true", "").Body.Bytes(), &whole)
			if err != nil || whole.Text != text.String() || !slices.Equal(whole.Notes, notes) || whole.Text == "" && len(notes) == 0 {
				t.Errorf("%s: got %+v, %v", format.Name, whole, err)
			}
		}
	}
}

func TestANoteIsOneShortHeader(t *testing.T) {
	s := newUserSite(t)
	s.put(sample.Hostile("a\r\nSet-Cookie: b" + strings.Repeat("c", 5000)))
	notes := s.want(200, "GET "+one+"/export/compose", "").Header().Values("Gotune-Note")
	if all := strings.Join(notes, ""); all == "" || strings.ContainsAny(all, "\r\n") || len(all) > 2000 {
		t.Errorf("the notes are %q", notes)
	}
}
