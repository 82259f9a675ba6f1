package monitor

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"io"
	"maps"
	"math"
	"net/http"
	"slices"
	"time"
)

// Labels identify a series.
type Labels map[string]string

// With returns a copy of l with more labels, given as names and values. An empty value removes one.
func (l Labels) With(pairs ...string) Labels {
	more := Labels{}
	maps.Copy(more, l)
	for pair := range slices.Chunk(pairs, 2) {
		if more[pair[0]] = pair[1]; pair[1] == "" {
			delete(more, pair[0])
		}
	}
	return more
}

// A Series has a value at each of its times.
type Series struct {
	Labels Labels
	Times  []time.Time
	Values []float64
}

// Every returns the times from one up to another, so far apart.
func Every(interval time.Duration, from, to time.Time) (times []time.Time) {
	for t := from; t.Before(to); t = t.Add(interval) {
		times = append(times, t)
	}
	return times
}

// Write stores series by Prometheus's remote write protocol, which is small enough to write out:
//
//	WriteRequest { repeated TimeSeries = 1 }
//	TimeSeries   { repeated Label = 1; repeated Sample = 2 }
//	Label        { string name = 1; string value = 2 }
//	Sample       { double value = 1; int64 milliseconds = 2 }
func (s *Server) Write(all []Series) error {
	const requestSize = 4 << 20
	var request, series, item []byte
	for n, one := range all {
		series = series[:0]
		for _, name := range slices.Sorted(maps.Keys(one.Labels)) {
			series = appendField(series, 1, appendField(appendField(item[:0], 1, []byte(name)), 2, []byte(one.Labels[name])))
		}
		if len(one.Times) > 0 {
			s.series[string(series)] = true
		}
		for i, t := range one.Times {
			if !math.IsNaN(one.Values[i]) { // VictoriaMetrics drops those
				s.samples++
			}
			item = binary.LittleEndian.AppendUint64(append(item[:0], 1<<3|1), math.Float64bits(one.Values[i]))
			item = binary.AppendUvarint(append(item, 2<<3), uint64(t.UnixMilli()))
			series = appendField(series, 2, item)
		}
		if request = appendField(request, 1, series); len(request) < requestSize && n < len(all)-1 {
			continue
		}
		if err := s.post(request); err != nil {
			return err
		}
		request = request[:0]
	}
	return nil
}

func appendField(message []byte, number byte, value []byte) []byte {
	return append(binary.AppendUvarint(append(message, number<<3|2), uint64(len(value))), value...)
}

func (s *Server) post(request []byte) error {
	// This is Snappy with nothing compressed: the length, and then one literal with a length of four bytes.
	body := append(binary.AppendUvarint(nil, uint64(len(request))), 63<<2)
	body = append(binary.LittleEndian.AppendUint32(body, uint32(len(request)-1)), request...)
	resp, err := http.Post(s.URL+"/api/v1/write", "application/x-protobuf", bytes.NewReader(body))
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	if reason, _ := io.ReadAll(resp.Body); resp.StatusCode/100 != 2 {
		return fmt.Errorf("%s refused a write: %s: %s", s.kind, resp.Status, reason)
	}
	return nil
}
