package service

import "runtime"

// A processorUse says how many processors the load generator and the server kept busy.
type processorUse struct {
	generator, server float64
	// available is how many the server left to the generator, and quota is the server's, if any.
	available, quota float64
}

func (s *server) useBetween(open, closed mark) processorUse {
	span := closed.at.Sub(open.at).Seconds()
	_, processors := s.Loader.Usage()
	use := processorUse{quota: s.Spec.Limits.CPUs}
	use.generator = (closed.own - open.own).Seconds() / span
	use.server = (closed.CPU - open.CPU).Seconds() / span
	use.available = min(processors, float64(runtime.NumCPU())-use.server)
	return use
}

// strained reports whether the generator used nearly all that it could, while the server had room.
func (u processorUse) strained() bool {
	atQuota := u.quota > 0 && u.server > 0.9*u.quota
	return !atQuota && u.generator > u.server/3 && u.generator > 0.8*u.available
}

// limitedRate reports whether a rate that was not kept is the generator's failure. It can then still
// plan its requests on time, while they wait for its connections. This takes more than strain, since
// a server that is behind also keeps the generator busy.
func (u processorUse) limitedRate() bool { return u.strained() && u.generator > u.server }
