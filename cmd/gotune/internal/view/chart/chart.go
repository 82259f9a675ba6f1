// Package chart describes plots as data, and draws them as SVG. Make two axes with [Numeric], [Change], [Count] or
// [Categories], put them in a [Plot] with its points and lines, and call [Plot.SVG].
//
// Everything is placed in percent and styled by class. A plot therefore fills any width with text of one size,
// follows the page's light or dark theme, and needs no script, which the viewers of CI artifacts often forbid.
// Charting libraries draw at a fixed size in fixed colours, or need a script.
package chart

import "math"

// A Style says what a mark stands for. It is the mark's class in the page's style sheet.
type Style string

// The styles.
const (
	Baseline  Style = "baseline"
	Candidate Style = "candidate"
	Tried     Style = "tried"
	// Excluded is for what is left out: a warm-up, or a setting that breaks a constraint.
	Excluded Style = "outside"
	Failed   Style = "failed"
	Limit    Style = "limit"
	Trend    Style = "trend"
	Guide    Style = "guide"
	// Reading is for a point on a line, which shows only while its tooltip does.
	Reading Style = "reading"
)

// Series returns one of six styles for lines and points that only need telling apart.
func Series(i int) Style { return Style("series" + string(rune('0'+i%6))) }

// A Plot is marks between two axes. They are drawn in the order of the fields.
type Plot struct {
	// Title says what the plot shows, also to a screen reader.
	Title  string
	X, Y   Axis
	Bands  []Band
	Rules  []Rule
	Lines  []Line
	Points []Point
	Legend []LegendItem
}

// A Point is a dot, or a cross if it [Failed]. Tooltip is shown on hover.
type Point struct {
	X, Y    float64
	Style   Style
	Tooltip string
}

// A Line joins points, given as x and y.
type Line struct {
	Points [][2]float64
	Style  Style
}

// A Rule marks one value across the whole plot: of y, or of x if it is vertical.
type Rule struct {
	At       float64
	Vertical bool
	Style    Style
	Label    string
}

// A Band shades a range of y.
type Band struct{ Low, High float64 }

// A LegendItem explains a style. Shape is dot, line or band.
type LegendItem struct {
	Style        Style
	Shape, Label string
}

// A HeatMap is a table of cells that are shaded by how good they are.
type HeatMap struct {
	RowTitle, ColumnTitle string
	Rows, Columns         []string
	Cells                 [][]Cell
	// Measured says that the cells are a sweep's, so that none is a candidate.
	Measured bool
}

// Table returns the cells' texts as rows under a heading, for formats that have no colour.
func (h *HeatMap) Table() [][]string {
	table := [][]string{append([]string{h.RowTitle + ` \ ` + h.ColumnTitle}, h.Columns...)}
	for i, cells := range h.Cells {
		row := []string{h.Rows[i]}
		for _, cell := range cells {
			if cell.Style == Excluded {
				cell.Text += " (ruled out)"
			}
			row = append(row, cell.Text)
		}
		table = append(table, row)
	}
	return table
}

// A Cell is one place in a [HeatMap].
type Cell struct {
	Text, Tooltip string
	// Shade runs from -Shades, far worse, to Shades, far better.
	Shade int
	// Runs counts the measurements. With none, the cell is empty.
	Runs int
	// Style is empty, or marks the cell as the baseline's, the candidate's, failed or excluded.
	Style Style
}

// Shades is how many steps of colour a [HeatMap] has on each side of no change.
const Shades = 4

// Bars is one quantity on both sides.
type Bars struct {
	Title string
	// Before and After are the values in words, and their shares are the bars' lengths in percent.
	Before, After           string
	BeforeShare, AfterShare float64
}

// An Explorer holds every measure of every run already placed on its axis, so that a page can plot any against any.
type Explorer struct {
	Measures []Measure `json:"measures"`
	Styles   []Style   `json:"looks"`
	Tooltips []string  `json:"tips"`
	// X and Y are the measures to show first.
	X, Y   int          `json:"-"`
	Legend []LegendItem `json:"-"`
}

// A Measure is one number about each run. A run that lacks it has the position -1.
type Measure struct {
	Name      string    `json:"name"`
	Axis      Axis      `json:"axis"`
	Positions []float64 `json:"places"`
	Texts     []string  `json:"texts"`
}

// Add appends the next run's value and its text. NaN stands for a run that lacks the value.
func (m *Measure) Add(value float64, text string) {
	position := m.Axis.Position(value)
	if math.IsNaN(value) {
		position, text = -1, ""
	}
	m.Positions = append(m.Positions, position)
	m.Texts = append(m.Texts, text)
}
