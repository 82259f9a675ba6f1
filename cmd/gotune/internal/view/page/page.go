// Package page renders reports for readers elsewhere: as one HTML file that works offline, as the dashboard's
// pages, and as Markdown. Whatever came from a user or a program stays text in all of them.
package page

import (
	"bufio"
	"crypto/sha256"
	"embed"
	"encoding/base64"
	"fmt"
	"html/template"
	"io"
	"strings"
	"sync"

	"github.com/gotune/gotune/cmd/gotune/internal/base/shell"
	"github.com/gotune/gotune/cmd/gotune/internal/view/chart"
	"github.com/gotune/gotune/cmd/gotune/internal/view/report"
)

//go:embed assets
var assets embed.FS

// A kit is what every page is made with. It is put together on first use, so that other commands start quickly.
type kit struct {
	templates *template.Template
	policy    string
}

var load = sync.OnceValue(func() kit {
	style, script := asset("style.css"), asset("page.js")+asset("live.js")
	hash := func(text string) string {
		sum := sha256.Sum256([]byte(text))
		return "'sha256-" + base64.StdEncoding.EncodeToString(sum[:]) + "'"
	}
	funcs := template.FuncMap{
		"style":  func() template.CSS { return template.CSS(style) },
		"script": func() template.JS { return template.JS(script) },
		"svg":    func(p chart.Plot) template.HTML { return template.HTML(p.SVG()) },
		// Escaping keeps markup out, but not the characters that reorder what a reader sees.
		"text":   func(v any) string { return shell.Printable(fmt.Sprint(v)) },
		"dots":   func(n int) string { return strings.Repeat("•", min(n, 5)) },
		"case":   func(name string) bool { return strings.HasPrefix(name, " ") },
		"part":   func(prefix string, s report.Section) part { return part{s, prefix + s.ID} },
		"result": report.EntryResult, "describe": report.Describe, "span": report.Range, "count": report.Count[int],
	}
	return kit{
		templates: template.Must(template.New("").Funcs(funcs).ParseFS(assets, "assets/*.html")),
		policy:    "default-src 'none'; base-uri 'none'; img-src data:; style-src " + hash(style) + "; script-src " + hash(script),
	}
})

func asset(name string) string {
	data, err := assets.ReadFile("assets/" + name)
	if err != nil {
		panic(err) // it is embedded
	}
	return string(data)
}

// A part is a section with the ID that it has on one page.
type part struct {
	report.Section
	Anchor string
}

// Policy returns the content security policy for served pages. Nothing runs or loads but what the page came with.
func Policy() string {
	return load().policy + "; connect-src 'self'; form-action 'self'; frame-ancestors 'none'"
}

// A Options says how a page is served. The zero value is for a file that stands alone.
type Options struct {
	Served bool
	// Fingerprint is the page's entity tag. A page that has one polls the server for changes, and offers to sign out.
	ETag string
}

func render(w io.Writer, name, title string, frame Options, body any) error {
	k, policy := load(), Policy()
	if !frame.Served {
		policy = k.policy + "; form-action 'none'"
	}
	out := bufio.NewWriter(w)
	if err := k.templates.ExecuteTemplate(out, name+".html", struct {
		Options
		Title, Policy string
		Body          any
	}{frame, title, policy, body}); err != nil {
		return err
	}
	return out.Flush()
}
