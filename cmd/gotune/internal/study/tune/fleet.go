package tune

import (
	"context"
	"slices"
	"time"

	"github.com/gotune/gotune/cmd/gotune/internal/base/hint"
	"github.com/gotune/gotune/cmd/gotune/internal/record"
	"github.com/gotune/gotune/cmd/gotune/internal/record/space"
	"github.com/gotune/gotune/cmd/gotune/internal/search"
	"github.com/gotune/gotune/cmd/gotune/internal/stats"
)

// These are the stages for a fleet, which has many runs in flight at a time.

const (
	// fleetRounds is how many runs each pod's place has by default, the baseline's included. The search needs a few
	// rounds however wide they are, since each can only use what the ones before it showed.
	fleetRounds = 4
	// leastRounds is how many the search keeps when it puts several runs in a batch.
	leastRounds = 3
)

// board readies the session for its fleet, and gives up the flights that a changed plan has no use for.
func (s *session) board() {
	s.fleet = NewDispatcher(s.Experiment, s.Options, s.spec)
	s.fleet.Abandon(func(f record.Flight) bool {
		last := f.Runs[len(f.Runs)-1]
		late := last.Stage == record.Confirm || last.Stage == record.Soak || last.Stage == record.Single
		return late && (f.ConfirmFrom != s.ConfirmFrom || last.Allowed < s.Plan.Runs)
	})
}

// launch adds a flight. Each pod begins cold, so each has the plan's warm-ups.
func (s *session) launch(runs []record.Run) {
	var warmups []record.Run
	if !s.base.killed && !s.warmupKilled {
		warmups = slices.Repeat([]record.Run{{Stage: record.Warmup, Settings: s.space().Baseline()}}, s.Plan.Warmup)
	}
	s.fleet.Launch(slices.Concat(warmups, runs), "")
}

// land records the runs of the flights that end next, and returns them. What a kill kept from running is asked for
// again if it is part of a pair; any other run is better chosen afresh.
func (s *session) land(ctx context.Context) ([]record.Run, error) {
	if s.Progress != nil {
		f := s.Flights[0]
		s.Progress(s.progress(f.Runs[len(f.Runs)-1]))
	}
	arrivals, err := s.fleet.Land(ctx)
	if err != nil {
		return nil, err
	}
	isWarmup := func(r record.Run) bool { return r.Stage == record.Warmup }
	before := len(s.Runs)
	for _, a := range arrivals {
		s.warmupKilled = s.warmupKilled || isWarmup(a.Ran[len(a.Ran)-1])
		for _, r := range slices.DeleteFunc(a.Ran, isWarmup) {
			r.Index = len(s.Runs)
			s.checkResult(&r)
			s.extrapolate(&r)
			s.guardSize(&r)
			s.Runs = append(s.Runs, r)
		}
		if rest := slices.DeleteFunc(a.Rest, isWarmup); len(rest) > 0 && rest[0].Stage == record.Confirm {
			s.launch(rest)
		}
	}
	landed := s.Charge(before)
	// All of them are among the runs before the first is saved, so that no pair is ever stored in part.
	for _, r := range landed {
		if s.Progress != nil {
			p := s.progress(r)
			p.Done = r.Index
			s.Progress(p)
		}
		if err := s.Save(r); err != nil {
			return nil, err
		}
	}
	return landed, nil
}

// runLength returns how long a run lasts in its pod, or zero before the first.
func (s *session) runLength() time.Duration {
	var walls []float64
	for _, r := range s.Runs[max(len(s.Runs)-15, 0):] {
		walls = append(walls, float64(r.Result.Wall))
	}
	return time.Duration(stats.Median(walls))
}

// flightTime returns how long a flight of so many runs takes.
func (s *session) flightTime(runs int) time.Duration {
	return s.fleet.Start() + time.Duration(s.Plan.Warmup+runs)*s.runLength()
}

// pairsPerFlight returns the most pairs that belong in one.
func (s *session) pairsPerFlight() int {
	return min(s.fleet.Fill(time.Duration(s.runsPerPair())*s.runLength()), mostPerBatch/2)
}

// fleetPace is [session.pace] for a fleet: the time that confirmation takes for each of its runs.
func (s *session) fleetPace() time.Duration {
	if len(s.Runs) == 0 {
		return 0
	}
	pairs := min(s.pairsPerFlight(), ceilDiv(max(s.Plan.Confirm, 1), s.fleet.Parallel()))
	return s.flightTime(2*pairs) / time.Duration(2*min(pairs*s.fleet.Parallel(), max(s.Plan.Confirm, 1)))
}

// affordsFlight reports whether a flight of so many runs would end within a stage's part of the budget.
func (s *session) affordsFlight(stage record.Stage, runs int) bool {
	return s.Plan.Budget == 0 || s.left(stage) >= s.flightTime(runs)
}

func ceilDiv(a, b int) int { return (a + b - 1) / b }

// fleetBaseline takes as many runs of the baseline as fit in one round, which also shows how the nodes differ.
func (s *session) fleetBaseline(ctx context.Context) error {
	wanted := max(baselineRuns(s.Plan), min(s.fleet.Parallel(), s.Plan.Runs/fleetRounds))
	for len(s.Stage(record.Search, record.Confirm))+len(s.fleet.Flying(record.Search))+len(s.fleet.Flying(record.Confirm)) == 0 {
		done := len(s.Stage(record.Baseline)) - s.invalid(record.Baseline)
		for owed := wanted - done - len(s.fleet.Flying(record.Baseline)); owed > 0 && s.fleet.Room() > 0; {
			n := min(ceilDiv(owed, s.fleet.Room()), mostPerBatch)
			if done > 0 && !s.affordsFlight(record.Baseline, n) {
				break
			}
			s.launch(slices.Repeat([]record.Run{{Stage: record.Baseline, Settings: s.space().Baseline()}}, n))
			owed -= n
		}
		if len(s.Flights) == 0 {
			break
		}
		landed, err := s.land(ctx)
		if err != nil {
			return err
		}
		for _, r := range landed {
			if err := s.baselineError(r); err != nil {
				return hint.With(err, "it ran in the image, and as user 65532 unless the pod template names another")
			}
		}
	}
	if slices.ContainsFunc(s.Stage(record.Baseline), func(r record.Run) bool { return r.Result.OOMKills > 0 }) {
		s.warn("agent", "gotune's agent takes some MiB of the container's memory, so a baseline that only just fits without it is killed here.")
	}
	return nil
}

// fleetSearch keeps every pod's place busy with the search's choices.
func (s *session) fleetSearch(ctx context.Context) error {
	for !s.searchEnded() && len(s.fleet.Flying(record.Confirm))+len(s.fleet.Flying(record.Soak)) == 0 {
		s.Unfinished = false
		s.readProbe()
		problem, history := s.problem(), s.history()
		if s.Progress != nil {
			s.leader = search.Leader(problem, history)
		}
		strategy, err := search.New(s.Plan.Search, problem)
		if err != nil {
			return err
		}
		size := min(s.fleet.Fill(s.runLength()), max((s.Plan.Runs-len(s.base.runs))/(leastRounds*s.fleet.Parallel()), 1))
		spent := !s.affordsFlight(record.Search, max(size, s.Plan.Repeats))
		for !spent && s.fleet.Room() > 0 && ctx.Err() == nil {
			runs := s.nextBatch(strategy, problem, history, size)
			if len(runs) == 0 {
				break
			}
			s.launch(runs)
		}
		if len(s.Flights) == 0 && ctx.Err() == nil {
			switch left := s.Plan.Runs - s.SearchRuns(); {
			case left < max(s.Plan.Repeats, 1):
			case spent:
				s.warnOfBudget()
			default:
				s.warnOfExhaustion(problem)
			}
			break
		}
		if err := ctx.Err(); err != nil {
			return err
		}
		landed, err := s.land(ctx)
		if err != nil {
			return err
		}
		for _, r := range landed {
			s.inspect(r)
		}
	}
	return nil
}

// nextBatch chooses about size runs, each with those before it and those in flight taken into account.
func (s *session) nextBatch(strategy search.Strategy, p search.Problem, history []search.Observation, size int) (runs []record.Run) {
	var pending []space.Settings
	seen := map[string]bool{}
	for _, o := range history {
		seen[o.Settings.Key()] = true
	}
	for _, r := range s.fleet.Flying(record.Search) {
		pending, seen[r.Settings.Key()] = append(pending, r.Settings), true
	}
	for len(runs) < size && s.SearchRuns()+len(pending) < s.Plan.Runs {
		var next space.Settings
		for _, probe := range s.probes() {
			if !seen[probe.Key()] {
				next = probe
			}
		}
		for i := 0; next == nil && i < len(s.Plan.Start); i++ {
			if start := search.Admit(p, history, s.Plan.Start[i]); start != nil && !seen[start.Key()] {
				next = start
			}
		}
		if next == nil {
			next = strategy.Next(history, pending)
		}
		repeats := 1
		if !seen[next.Key()] {
			repeats = max(s.Plan.Repeats, 1)
		}
		if next == nil || s.SearchRuns()+len(pending)+repeats > s.Plan.Runs {
			break
		}
		for range repeats {
			runs, pending = append(runs, record.Run{Stage: record.Search, Settings: next}), append(pending, next)
		}
		seen[next.Key()] = true
	}
	return runs
}

// fleetConfirm runs both halves of each pair in one pod, so that the node cancels out. It judges only when nothing
// is in flight: the pairs that end first are no fair sample. Where the fleet has room for the pairs of several looks
// at once it takes only the last of them, which can but lower the error rate.
func (s *session) fleetConfirm(ctx context.Context, outcome *record.Outcome, candidate space.Settings, planned int) error {
	ours := func(f record.Flight) bool { return f.Runs[len(f.Runs)-1].Attempt <= s.attempt }
	s.fleet.Abandon(func(f record.Flight) bool {
		return ours(f) && slices.ContainsFunc(f.Runs, func(r record.Run) bool {
			return r.Stage == record.Confirm && (r.Attempt != s.attempt || r.Planned != planned || r.Candidate && r.Settings.Key() != candidate.Key())
		})
	})
	looks, goal := stats.Looks(planned, planned), 0
	for {
		runs := s.Confirmation()
		if s.rejects(runs, outcome) {
			s.fleet.Abandon(ours)
			return nil
		}
		flying := len(slices.DeleteFunc(s.fleet.Flying(record.Confirm), func(r record.Run) bool { return r.Attempt != s.attempt }))
		asked := (len(runs) + flying) / s.runsPerPair()
		if flying == 0 && asked > 0 && asked < planned && !s.affordsFlight(record.Confirm, s.runsPerPair()) {
			s.warn("budget pairs", "The budget ended confirmation after %d of its %d pairs.", asked, planned)
			looks = stats.Looks(planned, asked)
		}
		i := slices.IndexFunc(looks, func(l stats.Look) bool { return l.Pairs >= asked })
		if flying == 0 && looks[i].Pairs == asked {
			if s.judge(runs, look{looks[i], planned, i == len(looks)-1}, outcome) {
				return nil
			}
			i++
		}
		for flying == 0 && i+1 < len(looks) && looks[i+1].Pairs-asked <= s.fleet.Parallel()*s.pairsPerFlight() {
			i++
		}
		s.fleet.Abandon(func(f record.Flight) bool { return !ours(f) }) // this attempt turns out not to be over
		if flying == 0 || goal == 0 {
			goal = looks[i].Pairs
		}
		for asked < goal && s.fleet.Room() > 0 && (len(s.Flights) == 0 || s.affordsFlight(record.Confirm, s.runsPerPair())) {
			n := min(ceilDiv(goal-asked, s.fleet.Room()), s.pairsPerFlight())
			for n > 1 && !s.affordsFlight(record.Confirm, n*s.runsPerPair()) {
				n--
			}
			s.launch(s.pairs(asked, n, candidate, planned))
			asked += n
		}
		landed, err := s.land(ctx)
		if err != nil {
			return err
		}
		for _, r := range landed {
			s.inspect(r)
		}
	}
}

// pairs returns the runs of n pairs that follow so many.
func (s *session) pairs(done, n int, candidate space.Settings, planned int) (runs []record.Run) {
	for pair := done; pair < done+n; pair++ {
		for half := range s.runsPerPair() {
			runs = append(runs, s.pairRun(pair, half, candidate, planned))
		}
	}
	return runs
}
