package page

import (
	"encoding/base64"
	"html/template"
	"strings"

	"github.com/gotune/gotune/cmd/gotune/internal/base/hint"
	"github.com/gotune/gotune/cmd/gotune/internal/base/shell"
	"github.com/gotune/gotune/cmd/gotune/internal/record"
	"github.com/gotune/gotune/cmd/gotune/internal/view/export"
)

// An offer is the recommended settings in one format for deployment, as 'gotune export' writes them.
type offer struct {
	export.Format
	// Text is empty if the format can hold none of the settings. Notes then say why.
	Text  string
	Notes []string
}

// Offers returns every format for deployment, or none if nothing is recommended.
func (d *document) Offers() []offer {
	if len(d.Settings) == 0 {
		return nil
	}
	return offersOf(d.Experiment, export.Options{})
}

func offersOf(e *record.Experiment, o export.Options) (offers []offer) {
	for _, format := range export.Formats() {
		if !format.ForDeployment() {
			continue
		}
		var text strings.Builder
		notes, err := format.Write(&text, e, o)
		if err != nil {
			notes = append(notes, "This format cannot be written: "+hint.OneLine(err)+".")
		}
		offers = append(offers, offer{format, text.String(), notes})
	}
	return offers
}

// CanCopy reports whether a page shows the text as it is, with nothing escaped.
func (o offer) CanCopy() bool { return shell.Printable(o.Text) == o.Text }

// URL holds the text itself, so that a report that is a file needs no server for it.
func (o offer) URL() template.URL {
	return template.URL("data:application/octet-stream;base64," + base64.StdEncoding.EncodeToString([]byte(o.Text)))
}
