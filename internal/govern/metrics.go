package govern

import (
	"runtime"
	"runtime/metrics"
	"sync"

	"github.com/gotune/gotune/internal/pace"
)

// The metrics that a reading is made of. None of them stops the world, as runtime.ReadMemStats would.
const (
	mPercent = iota
	mLimit
	mCycles
	mLive
	mStacks
	mGlobals
	mAllocated
	mOverrun
	mGCTime
	mIdleTime
	mUserTime
	mMapped
	mReleased
	mFree
	mObjects
	metricCount
)

var (
	samplesMu sync.Mutex
	samples   = [metricCount]metrics.Sample{
		mPercent:   {Name: "/gc/gogc:percent"},
		mLimit:     {Name: "/gc/gomemlimit:bytes"},
		mCycles:    {Name: "/gc/cycles/total:gc-cycles"},
		mLive:      {Name: "/gc/heap/live:bytes"},
		mStacks:    {Name: "/gc/scan/stack:bytes"},
		mGlobals:   {Name: "/gc/scan/globals:bytes"},
		mAllocated: {Name: "/gc/heap/allocs:bytes"},
		mOverrun:   {Name: "/gc/limiter/last-enabled:gc-cycle"},
		mGCTime:    {Name: "/cpu/classes/gc/total:cpu-seconds"},
		mIdleTime:  {Name: "/cpu/classes/gc/mark/idle:cpu-seconds"},
		mUserTime:  {Name: "/cpu/classes/user:cpu-seconds"},
		mMapped:    {Name: "/memory/classes/total:bytes"},
		mReleased:  {Name: "/memory/classes/heap/released:bytes"},
		mFree:      {Name: "/memory/classes/heap/free:bytes"},
		mObjects:   {Name: "/memory/classes/heap/objects:bytes"},
	}
)

func (goRuntime) ReadHeap() pace.Reading {
	samplesMu.Lock()
	defer samplesMu.Unlock()
	metrics.Read(samples[:])
	whole := func(i int) uint64 { return wholeNumber(samples[i]) }
	number := func(i int) float64 {
		if samples[i].Value.Kind() == metrics.KindFloat64 {
			return samples[i].Value.Float64()
		}
		return float64(whole(i))
	}
	total := number(mMapped) - number(mReleased)
	return pace.Reading{
		Percent:     int(int64(whole(mPercent))),
		Limit:       int64(whole(mLimit)),
		Cycles:      whole(mCycles),
		Live:        number(mLive),
		Roots:       number(mStacks) + number(mGlobals),
		GCTime:      number(mGCTime) - number(mIdleTime),
		ProgramTime: number(mUserTime),
		Overrun:     whole(mOverrun) > 0 && whole(mOverrun)+1 >= whole(mCycles),
		Allocated:   number(mAllocated),
		Total:       total,
		Released:    number(mReleased),
		Overhead:    max(total-number(mFree)-number(mObjects), 0),
	}
}

var (
	inUseMu      sync.Mutex
	inUseSamples = []metrics.Sample{{Name: "/gc/heap/live:bytes"}, {Name: "/memory/classes/heap/stacks:bytes"}}
)

func (goRuntime) InUse() int64 {
	inUseMu.Lock()
	defer inUseMu.Unlock()
	metrics.Read(inUseSamples)
	return int64(wholeNumber(inUseSamples[0]) + wholeNumber(inUseSamples[1]))
}

func wholeNumber(s metrics.Sample) uint64 {
	if s.Value.Kind() != metrics.KindUint64 { // a later Go may drop a metric
		return 0
	}
	return s.Value.Uint64()
}

// A sentinel is garbage that is never freed: each cycle finds it and runs its finalizer, which sets itself again.
// A cleanup would need a new object for each cycle. It is one pointer in size, since the smallest objects are swept first.
type sentinel struct{ f func() bool }

func (goRuntime) AfterCycles(f func() bool) { runtime.SetFinalizer(&sentinel{f}, finalize) }

func finalize(s *sentinel) {
	if s.f() {
		runtime.SetFinalizer(s, finalize)
	}
}
