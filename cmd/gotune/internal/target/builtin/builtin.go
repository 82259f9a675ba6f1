// Package builtin registers the kinds of target that gotune comes with. Import it for that effect
// wherever [target.Of] must find them.
package builtin

import (
	"github.com/gotune/gotune/cmd/gotune/internal/record/trial"
	"github.com/gotune/gotune/cmd/gotune/internal/target"
	"github.com/gotune/gotune/cmd/gotune/internal/target/bench"
	"github.com/gotune/gotune/cmd/gotune/internal/target/command"
	"github.com/gotune/gotune/cmd/gotune/internal/target/service"
)

func init() {
	target.Register(trial.CommandKind, command.Target{})
	target.Register(trial.BenchmarkKind, bench.Target{})
	target.Register(trial.ServiceKind, service.Target{})
}
