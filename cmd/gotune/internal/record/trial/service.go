package trial

import (
	"regexp"
	"slices"
	"strings"
	"time"
)

// A Service makes a target a server: it is started, loaded from outside its limits, and stopped. In
// its URLs and lines, and in the target's command, {port} stands for a free port, as do {port2} to
// {port9}.
type Service struct {
	URL string `json:"url"`
	// Ready is a path or a URL that succeeds once the server is ready. With none, an answer to the
	// load's first request tells, or for a Load command an open port.
	Ready string `json:"ready,omitempty"`

	Method string `json:"method,omitempty"`
	// Headers are lines like "Name: value".
	Headers []string `json:"headers,omitempty"`
	// Body is text. BodyFile and TargetsFile are absolute paths, and the second is in one of
	// vegeta's formats.
	Body        string `json:"body,omitempty"`
	BodyFile    string `json:"body_file,omitempty"`
	TargetsFile string `json:"targets_file,omitempty"`
	// BodyDir is the working folder from which the targets name their bodies' files.
	BodyDir string `json:"body_dir,omitempty"`
	// Edition says by which rules these fields become requests. A stored experiment keeps its own,
	// so that all its runs get the same load.
	Edition  Edition `json:"edition,omitempty"`
	Insecure bool    `json:"insecure,omitempty"`
	// Load is a shell line that loads the server in place of gotune. The target's metrics are read
	// from its stdout.
	Load string `json:"load,omitempty"`
	// LoadRounds is how often Load is run through before the time that is measured. Only a soak has
	// any.
	LoadRounds int `json:"load_rounds,omitempty"`
	// ReadSummary says that Load prints the summary of a known tool, which gives the metrics that
	// the target does not define. A run fails if that lacks one of NeededPercentiles.
	ReadSummary       bool     `json:"read_summary,omitempty"`
	NeededPercentiles []string `json:"needed_percentiles,omitempty"`

	// Rate is the requests a second of an open loop. With neither that nor ClosedLoop, it has yet
	// to be found, as a share of Saturation.
	Rate       float64 `json:"rate,omitempty"`
	Saturation float64 `json:"saturation,omitempty"`
	ClosedLoop bool    `json:"closed_loop,omitempty"`
	// Connections is how many a closed loop keeps busy, and the most that an open loop opens. Zero
	// means the usual.
	Connections int `json:"connections,omitempty"`

	// Warmup is load that is not measured. The window that follows lasts for Duration, and in a
	// traced run on up to MaxDuration, until it holds [SteadyCycles] collections.
	Warmup      time.Duration `json:"warmup"`
	Duration    time.Duration `json:"duration"`
	MaxDuration time.Duration `json:"max_duration"`

	ReadyTimeout   time.Duration `json:"ready_timeout"`
	RequestTimeout time.Duration `json:"request_timeout"`
	// StopTimeout is the time between SIGTERM and SIGKILL.
	StopTimeout time.Duration `json:"stop_timeout"`

	// FromEnvironment holds values that variables gave the URL. Whatever they look like, they are
	// taken for secrets.
	FromEnvironment []string `json:"-"`
}

// An Edition is a set of rules for a service's requests.
type Edition int

const (
	// FirstEdition asks for no compression. A target's header replaces the service's, and is sent in
	// canonical case. Its body's file is named from the folder of the targets file, and an empty
	// body in JSON replaces the service's.
	FirstEdition Edition = iota
	// SecondEdition asks for gzip as net/http does, and reads targets as vegeta does.
	SecondEdition
)

const (
	// SteadyCycles is how many collections a window is lengthened for: two whole periods, from
	// one's end to another's. More would steady the figures of a large heap, at a cost in time.
	SteadyCycles = 3
	// ManyCycles is the number of collections from which one more or fewer in a window no longer
	// matters.
	ManyCycles = 20
	// Lengthening is MaxDuration over Duration, unless the user says otherwise.
	Lengthening = 4
	// SaturationShare is the part of a server's highest throughput that it is tuned at, if the user
	// gives no rate. It is about what people provision for: busy enough to queue, with room for a
	// setting that is worse.
	SaturationShare = 0.6
)

// NewService returns a service with the usual times. With them, the 90 runs of a usual experiment
// take under seven minutes, and a window holds the thousand requests that a p99 needs from about
// 330 a second.
func NewService() *Service {
	return &Service{
		Edition: SecondEdition, Warmup: time.Second, Duration: 3 * time.Second,
		ReadyTimeout: 30 * time.Second, RequestTimeout: 5 * time.Second, StopTimeout: 10 * time.Second,
	}
}

// PortPlaceholder matches {port}, and {port2} to {port9}.
var PortPlaceholder = regexp.MustCompile(`\{port[2-9]?\}`)

// The metrics of a service. Beside them it has RSS and Throttled, and CPU for one Duration.
const (
	P50  = "p50"
	P90  = "p90"
	P99  = "p99"
	P999 = "p99.9"
	// Throughput is the requests that succeeded each second, and Errors the share that failed.
	Throughput = "throughput"
	Errors     = "errors"
	// CPUPerRequest is the server's CPU time for each request that succeeded.
	CPUPerRequest = "cpu/request"
	// Collections is how many one Duration holds. Only a traced run has it.
	Collections = "collections"
	// Requests is the metric by which a load command can say how many requests succeeded.
	Requests = "requests"
)

// A Percentile is a metric of latency.
type Percentile struct {
	Metric  string
	Percent float64
}

// Percentiles lists the metrics of latency, in order.
var Percentiles = []Percentile{{P50, 50}, {P90, 90}, {P99, 99}, {P999, 99.9}}

// IsPercentile reports whether a metric is one of [Percentiles].
func IsPercentile(metric string) bool {
	return slices.ContainsFunc(Percentiles, func(p Percentile) bool { return p.Metric == metric })
}

// A Window is the span in which a service was measured.
type Window struct {
	Length time.Duration `json:"length"`
	// Requests counts those that were timed, and is zero under a load command with no summary.
	Requests int64 `json:"requests,omitempty"`
	// Cycles counts the collections that ended in it, if the run was Traced.
	Cycles int  `json:"cycles"`
	Traced bool `json:"traced,omitempty"`
	// Strained says that the load generator, and not the server alone, set the latency or the
	// throughput.
	Strained bool `json:"strained,omitempty"`
	// Predicted says that the heap never reached its full size, so that the run's metric of RSS is
	// a prediction.
	Predicted bool `json:"predicted,omitempty"`
}

// Short reports whether w is known to hold fewer collections than that. A nil window is not.
func (w *Window) Short(cycles int) bool { return w != nil && w.Traced && w.Cycles < cycles }

// ReadyURL returns the URL that Ready stands for, or "" if there is none.
func (s *Service) ReadyURL() string {
	scheme, rest, _ := strings.Cut(s.URL, "://")
	if !strings.HasPrefix(s.Ready, "/") {
		return s.Ready
	}
	return scheme + "://" + rest[:strings.IndexAny(rest+"/", "/?#")] + s.Ready
}
