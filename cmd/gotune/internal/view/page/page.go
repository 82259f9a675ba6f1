// Package page renders reports as HTML and Markdown.
//
// [HTML] with zero [Options] writes one file that works offline, and [Markdown] a comment for a pull request. The
// dashboard calls [HTML], [List], [Compare], [SignIn] and [Error], and sends [Policy] as a header. Text from a user or
// a program is escaped in all of them.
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

// A bundle holds the parsed templates and their content security policy. It is built on first use, so that
// other commands start quickly.
type bundle struct {
	templates *template.Template
	policy    string
}

var loadBundle = sync.OnceValue(func() bundle {
	style, script := asset("style.css"), asset("page.js")+asset("ticks.js")+asset("live.js")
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
	return bundle{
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
	return loadBundle().policy + "; connect-src 'self'; form-action 'self'; frame-ancestors 'none'"
}

// Options say how a page is served. The zero value is for a file that stands alone.
type Options struct {
	// Served says that a server sends the page, with its security policy in a header.
	Served bool
	// Fingerprint is the page's entity tag. A page that has one polls the server for changes, and offers to sign out.
	ETag string
}

func render(w io.Writer, name, title string, options Options, body any) error {
	b, policy := loadBundle(), Policy()
	if !options.Served {
		policy = b.policy + "; form-action 'none'"
	}
	out := bufio.NewWriter(w)
	if err := b.templates.ExecuteTemplate(out, name+".html", struct {
		Options
		Title, Policy string
		Body          any
	}{options, title, policy, body}); err != nil {
		return err
	}
	return out.Flush()
}
