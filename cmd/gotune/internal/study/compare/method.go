package compare

import (
	"fmt"
	"slices"
	"strings"

	"github.com/gotune/gotune/cmd/gotune/internal/record"
	"github.com/gotune/gotune/cmd/gotune/internal/record/trial"
)

var pairingWords = map[trial.Pairing]string{
	trial.InTurns:     "The sides took turns of a few milliseconds, so both met the same noise. Plain pairs checked that.",
	trial.ShortRounds: "The sides alternated in short rounds, so both met the same noise. Full rounds checked that, and gave the other metrics.",
}

// obstacleWords follow "because".
var obstacleWords = map[record.Obstacle]string{
	record.Unobservable:      "gotune can tell whether anything sharper is safe only on the Linux machine that it runs on",
	record.HasQuota:          "there is a CPU quota, which refills by the clock",
	record.HasLines:          "shell lines run before or after each run",
	record.OwnMetric:         "only those give the metrics in use",
	record.HasBound:          "a constraint needs their timings",
	record.FixedLength:       "the length of a run was given",
	record.WritesFiles:       "the program writes to more than stdout and stderr, and two at once might clash",
	record.OpensSockets:      "the program opens sockets that two at once might share",
	record.LeavesGroup:       "a process leaves its process group, and could not be stopped safely",
	record.Waits:             "the program spends much of its time waiting",
	record.TooLarge:          "both sides at once might not fit in memory",
	record.TooBrief:          "a run is too short to gain from turns",
	record.TooSlow:           "short rounds would hold too little beside the start",
	record.AllocatesUnevenly: "one side allocates much more, which sharper pairs would misjudge",
	record.Misbehaves:        "a side failed or did other work in a sharper pair; those pairs do not count",
	record.GoesByTime:        "the program goes by a timer, which runs on while it is stopped",
	record.DiffersMuch:       "the change is over 10%, which those size more truly than turns",
	record.Disagrees:         "sharper pairs gave another answer, and do not count",
}

// method says how the pairs were made, and what their intervals cover.
func method(e *record.Experiment, c *record.Conclusion) (sentences []string) {
	names := map[string][]string{}
	for _, r := range c.Cases {
		text := pairingWords[r.Pairing]
		switch {
		case r.Pairs == 0:
			continue
		case r.Obstacle != "":
			text = "The sides ran in plain pairs, one after the other, because " + obstacleWords[r.Obstacle] + "."
		case text == "":
			text = "The sides ran in plain pairs, one after the other, because there were too few for anything sharper."
		}
		if names[text] = append(names[text], r.Name); !slices.Contains(sentences, text) {
			sentences = append(sentences, text)
		}
	}
	for i := 0; len(sentences) > 1 && i < len(sentences); i++ {
		sentences[i] = list(names[sentences[i]]) + ": t" + strings.TrimPrefix(sentences[i], "T")
	}
	switch layouts := e.Plan.Comparison.Layouts; {
	case sentences == nil:
	case layouts > 1:
		sentences = append(sentences, fmt.Sprintf("The intervals include the differences among %d code layouts of each side.", layouts))
	default:
		sentences = append(sentences, "Each side has one code layout, and that alone can move a result by a few percent.")
	}
	return sentences
}

func list(names []string) string {
	const most = 3
	if len(names) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:most-1], ", "), len(names)-most+1)
	}
	return strings.Join(names, ", ")
}
