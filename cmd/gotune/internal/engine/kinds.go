package engine

import (
	"slices"

	"github.com/gotune/gotune/cmd/gotune/internal/backend"
	"github.com/gotune/gotune/cmd/gotune/internal/backend/kube"
	"github.com/gotune/gotune/cmd/gotune/internal/backend/machine"
	"github.com/gotune/gotune/cmd/gotune/internal/record"
	"github.com/gotune/gotune/cmd/gotune/internal/study"
	"github.com/gotune/gotune/cmd/gotune/internal/study/compare"
	"github.com/gotune/gotune/cmd/gotune/internal/study/sweep"
	"github.com/gotune/gotune/cmd/gotune/internal/study/tune"
)

// A new study or backend is registered by its line here. The first that matches a plan is used.
var (
	studies = []study.Kind{
		compare.Kind,
		sweep.Kind,
		tune.Kind,
	}
	backends = []backend.Kind{
		kube.Kind,
		machine.Kind,
	}
)

func studyFor(p record.Plan) study.Kind {
	return studies[slices.IndexFunc(studies, func(k study.Kind) bool { return k.Matches(p) })]
}

func backendFor(p record.Plan) backend.Kind {
	return backends[slices.IndexFunc(backends, func(k backend.Kind) bool { return k.Matches(p) })]
}
