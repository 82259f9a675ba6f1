package cli_test

import (
	"cmp"
	"encoding/json"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/gotune/gotune/cmd/gotune/internal/record"
	"github.com/gotune/gotune/cmd/gotune/internal/record/advice"
	"github.com/gotune/gotune/cmd/gotune/internal/store"
)

func init() { scriptCommands["store-advice"] = storeAdvice }

// storeAdvice stores the workloads of a JSON file as the newest advice: store-advice FILE.
func storeAdvice(ts *testscript.TestScript, _ bool, args []string) {
	r := &advice.Record{Created: time.Now().UTC()}
	ts.Check(json.Unmarshal([]byte(ts.ReadFile(args[0])), &r.Workloads))
	s, err := store.Open(ts.Getenv("GOTUNE_HOME"))
	ts.Check(err)
	claim, err := s.New()
	ts.Check(err)
	e := record.FromAdvice(r)
	e.ID = claim.ID()
	ts.Check(cmp.Or(claim.Save(e), claim.Release(), s.Close()))
}
