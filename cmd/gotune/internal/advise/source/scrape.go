// Package source reads what one process tells of itself.
package source

import (
	"context"
	"strings"

	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"

	"github.com/gotune/gotune/cmd/gotune/internal/advise/series"
	"github.com/gotune/gotune/cmd/gotune/internal/base/textfile"
	"github.com/gotune/gotune/cmd/gotune/internal/record/advice"
)

// ReadFile reads a saved scrape.
func ReadFile(_ context.Context, path string) (advice.Observed, error) {
	o := advice.Observed{Replicas: 1, Snapshot: true}
	text, err := textfile.Read(path, 64<<20)
	if err != nil {
		return o, err
	}
	parser := expfmt.NewTextParser(model.UTF8Validation)
	families, err := parser.TextToMetricFamilies(strings.NewReader(text))
	if err != nil {
		return o, err
	}
	for _, row := range series.Table {
		for _, m := range families[row.Names[0].Metric].GetMetric() {
			if v := m.GetGauge().GetValue(); row.Kind != series.Counter {
				series.Set(&o, row.Quantity, advice.Stat{Mean: v, Peak: v})
			}
		}
	}
	return o, nil
}
