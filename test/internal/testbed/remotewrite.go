package testbed

import (
	"bytes"
	"maps"
	"math"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/klauspost/compress/snappy"
	"google.golang.org/protobuf/encoding/protowire"
)

// WriteSeries writes any series to Prometheus, sampled from a time until another. NaN is written as it is.
// A later call for the same series must start after this one ends.
func (b *Bed) WriteSeries(metric string, labels map[string]string, from, to time.Time, every time.Duration, value Curve) {
	b.t.Helper()
	s := newSeries(metric, labels)
	for now := from; !now.After(to); now = now.Add(every) {
		s.add(now, value(now))
	}
	b.Must(s.write())
}

// FeedSeries writes a sample of a series every second, from a second after now until the test ends.
func (b *Bed) FeedSeries(metric string, labels map[string]string, value Curve) {
	var feeding sync.WaitGroup
	b.t.Cleanup(feeding.Wait)
	feeding.Go(func() {
		for ticks := time.Tick(time.Second); ; {
			select {
			case <-b.t.Context().Done():
				return
			case now := <-ticks:
				s := newSeries(metric, labels)
				s.add(now, value(now))
				if err := s.write(); err != nil {
					b.t.Error(err)
					return
				}
			}
		}
	})
}

// BackfillSeries writes a sample of a series every 30 seconds of a span that ends now.
func (b *Bed) BackfillSeries(metric string, labels map[string]string, span time.Duration, value Curve) {
	b.t.Helper()
	end := time.Now()
	b.WriteSeries(metric, labels, end.Add(-span), end, 30*time.Second, value)
}

// A series is a TimeSeries message of Prometheus' remote-write protocol. It is encoded by hand, because the generated
// types would make all of Prometheus a dependency.
type series struct {
	message []byte
	last    time.Time
}

func newSeries(metric string, labels map[string]string) *series {
	all := map[string]string{"__name__": metric}
	maps.Copy(all, labels)
	s := &series{}
	for _, name := range slices.Sorted(maps.Keys(all)) {
		if all[name] != "" {
			s.message = appendField(s.message, 1, appendField(appendField(nil, 1, []byte(name)), 2, []byte(all[name])))
		}
	}
	return s
}

func (s *series) add(at time.Time, value float64) {
	// A store drops a sample that it has already.
	if !at.After(s.last) {
		return
	}
	s.last = at
	sample := make([]byte, 0, 20)
	sample = protowire.AppendFixed64(protowire.AppendTag(sample, 1, protowire.Fixed64Type), math.Float64bits(value))
	sample = protowire.AppendVarint(protowire.AppendTag(sample, 2, protowire.VarintType), uint64(at.UnixMilli()))
	s.message = appendField(s.message, 2, sample)
}

func (s *series) write() error { return remoteWrite(shared.prometheus, s) }

func remoteWrite(prometheus string, all ...*series) error {
	var request []byte
	for _, s := range all {
		request = appendField(request, 1, s.message)
	}
	_, err := bodyOf(http.Post(prometheus+"/api/v1/write", "application/x-protobuf", bytes.NewReader(snappy.Encode(nil, request))))
	return err
}

func appendField(message []byte, number protowire.Number, value []byte) []byte {
	return protowire.AppendBytes(protowire.AppendTag(message, number, protowire.BytesType), value)
}
