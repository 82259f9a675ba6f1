package dashboard

import (
	"bytes"
	"mime"
	"net/http"
	"strings"

	"github.com/gotune/gotune/cmd/gotune/internal/base/shell"
	"github.com/gotune/gotune/cmd/gotune/internal/view/export"
	"github.com/gotune/gotune/cmd/gotune/internal/view/page"
)

const (
	// noteHeader carries each note of an export, since the body must be just what 'gotune export' writes.
	noteHeader = "Gotune-Note"
	// longestNote is the most characters of a note in a header. A proxy may allow only 4 KiB for them all.
	longestNote = 400
)

func (s *server) apiExport(w http.ResponseWriter, r *http.Request) error {
	all, _, err := s.load(w, r, r.PathValue("id"))
	if all == nil {
		return err
	}
	e := all[0]
	attach := func(file, mediaType string) {
		setType(w, mediaType)
		w.Header().Set("Content-Disposition", mime.FormatMediaType("attachment", map[string]string{"filename": e.ID + "-" + file}))
	}
	switch r.PathValue("format") {
	case "html":
		attach("report.html", "text/html")
		return page.HTML(w, e, page.Options{})
	case "markdown":
		attach("report.md", "text/markdown")
		return page.Markdown(w, e)
	}
	format, err := export.Find(r.PathValue("format"))
	if err != nil {
		return statusError{http.StatusNotFound, err}
	}

	var text bytes.Buffer
	query := r.URL.Query()
	notes, err := format.Write(&text, e, export.Options{Name: query.Get("name"), Candidate: query.Get("candidate") == "true"})
	if err != nil {
		return statusError{http.StatusUnprocessableEntity, err}
	}
	for _, note := range notes {
		line := strings.Join(strings.Fields(shell.Printable(note)), " ")
		w.Header().Add(noteHeader, shell.Shorten(line, longestNote))
	}
	if query.Get("notes") == "true" {
		return writeJSON(w, struct {
			Text  string   `json:"text"`
			Notes []string `json:"notes"`
		}{text.String(), append([]string{}, notes...)})
	}
	attach(format.File, format.Type)
	_, err = text.WriteTo(w)
	return err
}
