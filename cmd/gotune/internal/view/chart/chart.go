// Package chart describes plots as data, and draws them as SVG.
//
// Everything is placed in percent and styled by class. A plot therefore fills any width with text of one size,
// follows the page's light or dark theme, and needs no script, which the viewers of CI artifacts often forbid.
// Charting libraries draw at a fixed size in fixed colours, or need a script.
package chart

// A Look says what a mark stands for. It is the mark's class in the page's style sheet.
type Look string

// The looks.
const (
	Baseline  Look = "baseline"
	Candidate Look = "candidate"
	Tried     Look = "tried"
	// Outside is for what is left out: a warm-up, or a setting that breaks a constraint.
	Outside Look = "outside"
	Failed  Look = "failed"
	Limit   Look = "limit"
	Trend   Look = "trend"
	Guide   Look = "guide"
)

// Series returns one of six looks for lines and points that only need telling apart.
func Series(i int) Look { return Look("series" + string(rune('0'+i%6))) }

// A Plot is marks between two axes. They are drawn in the order of the fields.
type Plot struct {
	// Title says what the plot shows, to those who cannot see it too.
	Title  string
	X, Y   Axis
	Bands  []Band
	Rules  []Rule
	Lines  []Line
	Points []Point
	Legend []Key
}

// A Point is a dot, or a cross if it [Failed]. Tip is what it says when it is pointed at.
type Point struct {
	X, Y float64
	Look Look
	Tip  string
}

// A Line joins places, given as x and y.
type Line struct {
	Through [][2]float64
	Look    Look
}

// A Rule marks one value across the whole plot: of y, or of x if it is upright.
type Rule struct {
	At      float64
	Upright bool
	Look    Look
	Label   string
}

// A Band shades a range of y.
type Band struct{ Low, High float64 }

// A Key explains a look. Shape is dot, line or band.
type Key struct {
	Look         Look
	Shape, Label string
}

// A Heat is a table of cells that are shaded by how good they are.
type Heat struct {
	RowTitle, ColumnTitle string
	Rows, Columns         []string
	Cells                 [][]Cell
	// Measured says that the cells are a sweep's: none is an estimate or a candidate.
	Measured bool
}

// A Cell is one place in a [Heat].
type Cell struct {
	Text, Tip string
	// Shade runs from -Shades, far worse, to Shades, far better.
	Shade int
	// Runs counts the measurements. With none, the cell holds an estimate or nothing.
	Runs int
	// Look is empty, or marks the cell as the baseline's, the candidate's, failed or outside.
	Look Look
}

// Shades is how many steps of colour a [Heat] has on each side of no change.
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
	Looks    []Look    `json:"looks"`
	Tips     []string  `json:"tips"`
	// X and Y are the measures to show first.
	X, Y   int   `json:"-"`
	Legend []Key `json:"-"`
}

// A Measure is one number about each run. A run that lacks it has the place -1.
type Measure struct {
	Name   string    `json:"name"`
	Axis   Axis      `json:"axis"`
	Places []float64 `json:"places"`
	Texts  []string  `json:"texts"`
}
