package chart

import (
	"fmt"
	"html"
	"slices"
	"strings"

	"github.com/gotune/gotune/cmd/gotune/internal/base/shell"
)

// dedupeAbove is the number of points above which those that would hide each other are drawn once.
const dedupeAbove = 1000

// SVG returns the plot as an svg element. All its text is escaped.
func (p Plot) SVG() string {
	var b strings.Builder
	fmt.Fprintf(&b, `<svg role="img" aria-label="%s">`, escape(p.Title))
	for _, t := range p.Y.Ticks {
		fmt.Fprintf(&b, `<line class="grid" x2="100%%" y1="%.5[1]g%%" y2="%.5[1]g%%"/><text class="tick y" x="-8" y="%.5[1]g%%">%[2]s</text>`, 100-t.At, escape(t.Label))
	}
	for _, t := range p.X.Ticks {
		class := "tick x"
		if t.Minor {
			class += " minor"
		}
		fmt.Fprintf(&b, `<text class="%s" x="%g%%" y="100%%" dy="18">%s</text>`, class, t.At, escape(t.Label))
	}
	b.WriteString(`<line class="frame" x2="100%" y1="100%" y2="100%"/>`)
	y := func(v float64) float64 { return 100 - p.Y.Position(v) }
	for _, band := range p.Bands {
		fmt.Fprintf(&b, `<rect class="band" width="100%%" y="%.5g%%" height="%.5g%%"/>`, y(band.High), max(y(band.Low)-y(band.High), 0.5))
	}
	for i, r := range p.Rules {
		if !r.Vertical {
			fmt.Fprintf(&b, `<line class="rule %s" x2="100%%" y1="%.5[2]g%%" y2="%.5[2]g%%"/><text class="note end %[1]s" x="100%%" y="%.5[2]g%%" dy="-5">%[3]s</text>`,
				escape(string(r.Style)), y(r.At), escape(r.Label))
			continue
		}
		// The label stands on the side that has more room, and below that of the rule before.
		x, side, dx := p.X.Position(r.At), "", 5
		if x > 60 {
			side, dx = " end", -5
		}
		fmt.Fprintf(&b, `<line class="rule %s" y2="100%%" x1="%[2]g%%" x2="%[2]g%%"/><text class="note%[3]s %[1]s" x="%[2]g%%" dx="%[4]d" y="%[5]d">%[6]s</text>`,
			escape(string(r.Style)), x, side, dx, 10+15*(i%2), escape(r.Label))
	}
	for _, l := range p.Lines {
		for i := 1; i < len(l.Points); i++ {
			from, to := l.Points[i-1], l.Points[i]
			fmt.Fprintf(&b, `<line class="line %s" x1="%g%%" y1="%.5g%%" x2="%g%%" y2="%.5g%%"/>`,
				escape(string(l.Style)), p.X.Position(from[0]), y(from[1]), p.X.Position(to[0]), y(to[1]))
		}
	}
	for _, point := range p.visible() {
		form := `<circle class="dot %s" cx="%g%%" cy="%.5g%%" r="4" data-tip="%s"/>`
		if point.Style == Failed {
			form = `<text class="dot %s" x="%g%%" y="%.5g%%" data-tip="%s">×</text>`
		}
		fmt.Fprintf(&b, form, escape(string(point.Style)), p.X.Position(point.X), y(point.Y), escape(point.Tooltip))
	}
	b.WriteString("</svg>")
	return b.String()
}

// visible returns the points to draw, with the baseline and the candidate last so that they lie on top.
func (p Plot) visible() []Point {
	points := slices.Clone(p.Points)
	if len(points) > dedupeAbove {
		type spot struct {
			style Style
			x, y  int
		}
		taken := map[spot]bool{}
		points = slices.DeleteFunc(points, func(point Point) bool {
			at := spot{point.Style, int(p.X.Position(point.X)), int(p.Y.Position(point.Y) / 2)}
			hidden := taken[at]
			taken[at] = true
			return hidden
		})
	}
	layer := map[Style]int{Baseline: 1, Candidate: 2}
	slices.SortStableFunc(points, func(a, b Point) int { return layer[a.Style] - layer[b.Style] })
	return points
}

func escape(text string) string { return html.EscapeString(shell.Printable(text)) }
