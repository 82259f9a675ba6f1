package policy

import (
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/gotune/gotune/internal/gcmodel"
)

// ProfileVariable names the file of a profile.
const ProfileVariable = "GOTUNE_PROFILE"

// ReadsProfiles says that the program links the package that reads [ProfileVariable]. Package announce sets it.
var ReadsProfiles bool

// A Profile holds settings, as environment variables, and the conditions that they were proved under.
type Profile struct {
	Settings map[string]string
	Proved   Conditions
}

// Names returns the names of the settings, sorted.
func (p *Profile) Names() []string {
	names := make([]string, 0, len(p.Settings))
	for name := range p.Settings {
		names = append(names, name)
	}
	slices.Sort(names)
	return names
}

// Conditions are what a profile's settings depend on. A zero CPUQuota or Memory means no limit. In
// the other fields, zero means unknown.
type Conditions struct {
	Go       string // as in go1.26.2
	CPUs     int
	CPUQuota float64
	Memory   int64
	LiveHeap int64
}

// RuntimeVariables are the settings of a profile that the runtime reads.
var RuntimeVariables = []string{"GOGC", "GOMAXPROCS", "GOMEMLIMIT"}

const (
	// sameLimit is the factor within which two limits count as one, as 512Mi and 536M do.
	sameLimit = 1.02

	// A live heap may reach liveFactor times the proved one, plus liveExtra bytes. A fixed GOGC lets the whole heap
	// grow by as much; less would end profiles over the usual spread between runs.
	liveFactor = 1.5
	liveExtra  = 4 << 20
)

// Mismatch says how the conditions differ from the proved ones, or returns "" if they hold. It leaves the live heap to
// [Profile.MostLive].
func (p *Profile) Mismatch(now Conditions) string {
	was := p.Proved
	var differences []string
	differ := func(then, now string) { differences = append(differences, then+" (now "+now+")") }
	if was.Go != "" && now.Go != "" && release(was.Go) != release(now.Go) {
		differ(release(was.Go), release(now.Go))
	}
	switch {
	case !nearlyEqual(was.CPUQuota, now.CPUQuota):
		differ(describeQuota(was.CPUQuota), describeQuota(now.CPUQuota))
	case was.CPUs > 0 && now.CPUs > 0 && was.usable() != now.usable():
		differ(strconv.Itoa(was.CPUs)+" CPUs", strconv.Itoa(now.CPUs))
	}
	if !nearlyEqual(float64(was.Memory), float64(now.Memory)) {
		differ(describeMemory(was.Memory), describeMemory(now.Memory))
	}
	if len(differences) == 0 || len(p.Settings) == 0 {
		return ""
	}
	return "it was proved with " + strings.Join(differences, " and ")
}

// usable returns how many CPUs the process can keep busy. Under a quota, the size of the host does
// not matter.
func (c Conditions) usable() float64 { return Tightest(float64(c.CPUs), c.CPUQuota) }

// MostLive returns the largest live heap that the settings are good for, or 0 if that is not known.
func (p *Profile) MostLive() int64 {
	live := float64(p.Proved.LiveHeap)
	most := 0.0
	if len(p.Settings) == 0 {
		return 0
	}
	if live > 0 && !p.adaptive() { // the adaptive collector is there to follow the heap
		most = liveFactor*live + liveExtra
	}
	if limit := p.MemoryLimit(); limit < math.MaxInt64 {
		// Settings that were proved close to their limit are not ended for being as close again.
		most = Tightest(most, max(gcmodel.Process{}.MostLive(float64(limit)), 1.1*live+mebibyte))
	}
	return int64(min(most, 1<<62))
}

// adaptive reports whether the settings leave GOGC to the adaptive collector.
func (p *Profile) adaptive() bool {
	tuned, _ := Default().WithEnv(p.Over(func(string) string { return "" }))
	return tuned.Adaptive && p.Settings["GOGC"] == ""
}

// MemoryLimit returns the profile's GOMEMLIMIT, or [math.MaxInt64] if it has none.
func (p *Profile) MemoryLimit() int64 {
	limit, _ := ParseMemoryLimit(p.Settings["GOMEMLIMIT"])
	return limit
}

// Outgrown returns the reason for dropping the profile when the live heap is above
// [Profile.MostLive].
func (p *Profile) Outgrown(live int64) string {
	if p.Proved.LiveHeap == 0 {
		return "a live heap of " + Mebibytes(live) + " leaves too little of its GOMEMLIMIT"
	}
	return "it was proved with a live heap of " + Mebibytes(p.Proved.LiveHeap) + " (now " + Mebibytes(live) + ")"
}

// LimitFull returns the reason for dropping a profile when the given bytes, which no GC cycle can
// free, fill its GOMEMLIMIT.
func LimitFull(bytes int64) string {
	return "the live heap and the runtime's overhead take " + Mebibytes(bytes) + ", which leaves nothing of its GOMEMLIMIT"
}

// NeedsLimit reports whether the profile's GOGC lets the heap grow further than Go's own would, so that it must not
// be used without the memory limit that goes with it.
func (p *Profile) NeedsLimit() bool {
	percent, _ := ParseGCPercent(p.Settings["GOGC"])
	return percent < 0 || percent > 100
}

// Unguarded says why the profile's GOGC must not be used under the memory limit in force, or
// returns "". own is the limit that gotune would set with this profile. For both, none is
// [math.MaxInt64].
func (p *Profile) Unguarded(limit, own int64) string {
	switch percent, _ := ParseGCPercent(p.Settings["GOGC"]); {
	case p.NeedsLimit() && limit > own:
		return "its GOGC needs a lower GOMEMLIMIT than the one that is set"
	case percent < 0 && limit == math.MaxInt64:
		return "its GOGC=off would never collect, since there is no memory limit; set GOMEMLIMIT"
	}
	return ""
}

// NotUsing is the warning about a profile that is set aside.
func NotUsing(source, why string) string { return "not using the profile " + source + ": " + why }

// Over returns a getenv that falls back on the profile's values for gotune's own variables.
func (p *Profile) Over(getenv func(string) string) func(string) string {
	return func(name string) string {
		if value := getenv(name); value != "" || !slices.Contains(Variables, name) {
			return value
		}
		return p.Settings[name]
	}
}

// Mark returns the profile as entries for the [Marker]. The library reads them with
// [MarkedProfile], and goes on checking the conditions.
func (p *Profile) Mark() []string {
	entries := []string{
		"profile-go=" + release(p.Proved.Go),
		"profile-cpus=" + strconv.Itoa(p.Proved.CPUs),
		"profile-quota=" + strconv.FormatFloat(p.Proved.CPUQuota, 'f', -1, 64),
		"profile-memory=" + strconv.FormatInt(p.Proved.Memory, 10),
		"profile-live=" + strconv.FormatInt(p.Proved.LiveHeap, 10),
	}
	for _, name := range RuntimeVariables {
		if value := p.Settings[name]; value != "" {
			entries = append(entries, "profile-"+name+"="+value)
		}
	}
	if p.adaptive() {
		entries = append(entries, "profile-"+GCVariable+"=adaptive")
	}
	return entries
}

// MarkedProfile returns the profile that "gotune run" applied, or nil.
func MarkedProfile(getenv func(string) string) *Profile {
	if entry(getenv, "profile-live") == "" {
		return nil
	}
	p := &Profile{Settings: map[string]string{}, Proved: Conditions{Go: entry(getenv, "profile-go")}}
	p.Proved.CPUs, _ = strconv.Atoi(entry(getenv, "profile-cpus"))
	p.Proved.CPUQuota, _ = strconv.ParseFloat(entry(getenv, "profile-quota"), 64)
	p.Proved.Memory, _ = strconv.ParseInt(entry(getenv, "profile-memory"), 10, 64)
	p.Proved.LiveHeap, _ = strconv.ParseInt(entry(getenv, "profile-live"), 10, 64)
	for _, name := range RuntimeVariables {
		if value := entry(getenv, "profile-"+name); value != "" && CheckSetting(name, value) == "" {
			p.Settings[name] = value
		}
	}
	// A profile that only turns on the adaptive collector needs no checking: the variable that does
	// so stays in the environment.
	if len(p.Settings) > 0 && entry(getenv, "profile-"+GCVariable) == "adaptive" {
		p.Settings[GCVariable] = "adaptive"
	}
	return p
}

// CheckSetting returns what to write instead of a value that would be ignored or do harm, or "" for a good one.
func CheckSetting(name, value string) (advice string) {
	const longest = 128 << 10 // of NAME=value and a NUL; past it Linux refuses to start a program
	if len(name)+len(value)+2 > longest {
		return "write less than 128 KiB"
	}
	switch name {
	case "GOGC":
		if percent, ok := ParseGCPercent(value); !ok || percent == 0 {
			return "write a whole number from 1 up, or off"
		}
	case "GOMAXPROCS":
		const most = 4096 // far more than any machine has; each costs the runtime memory
		if n, ok := ParseMaxProcs(value); !ok || n > most {
			return "write a whole number from 1 to 4096"
		}
	case "GOMEMLIMIT":
		if limit, ok := ParseMemoryLimit(value); !ok || value == "" || limit < mebibyte {
			return "write a whole number of MiB or GiB, like 400MiB, or off"
		}
	}
	return new(Policy).Set(name, value)
}

// release returns a Go version without its patch number: go1.26 for go1.26.2. The collector and the
// scheduler do not change within a release.
func release(version string) string {
	_, rest, ok := strings.Cut(version, "go1.")
	if !ok {
		return ""
	}
	return "go1." + rest[:len(rest)-len(strings.TrimLeft(rest, "0123456789"))]
}

func nearlyEqual(a, b float64) bool { return a <= b*sameLimit && b <= a*sameLimit }

func describeQuota(cpus float64) string {
	if cpus == 0 {
		return "no CPU quota"
	}
	return "a CPU quota of " + strconv.FormatFloat(cpus, 'g', 4, 64)
}

func describeMemory(bytes int64) string {
	if bytes == 0 {
		return "no memory limit"
	}
	return "a memory limit of " + Mebibytes(bytes)
}

// Mebibytes formats a size for the library's messages, as in "512 MiB".
func Mebibytes(bytes int64) string {
	return strconv.FormatFloat(float64(bytes)/mebibyte, 'f', 0, 64) + " MiB"
}
