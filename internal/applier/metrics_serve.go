package applier

import (
	"cmp"
	"maps"
	"net/http"
	"slices"
	"time"

	"github.com/klauspost/compress/gzhttp"
	"github.com/prometheus/client_golang/prometheus"
	dto "github.com/prometheus/client_model/go"
	"github.com/prometheus/common/expfmt"
	"sigs.k8s.io/controller-runtime/pkg/manager"
)

// A family is a gauge of each workload. It may have one label beyond the workload's own.
type family struct{ name, help, label string }

func gauge(name, help string, label ...string) *family {
	return &family{"tidetable_" + name, help, cmp.Or(label...)}
}

// A sample has its workload's labels, and the value of its family's own.
type sample struct {
	workload *[2]*dto.LabelPair
	label    string
	value    float64
}

// A setter exports one value of a workload.
type setter func(f *family, value float64, label ...string)

func (f *family) of(samples []sample) *dto.MetricFamily {
	out := &dto.MetricFamily{Name: &f.name, Help: &f.help, Type: dto.MetricType_GAUGE.Enum(), Metric: make([]*dto.Metric, len(samples))}
	for i := range samples {
		s := &samples[i]
		out.Metric[i] = &dto.Metric{Label: s.workload[:], Gauge: &dto.Gauge{Value: &s.value}}
		if f.label != "" {
			out.Metric[i].Label = append(s.workload[:], &dto.LabelPair{Name: &f.label, Value: &s.label})
		}
	}
	return out
}

// samples reads the trackers, so that a workload's series end with its opt-in.
func (m *metrics) samples() map[*family][]sample {
	all := map[*family][]sample{}
	for ref, exported := range m.applier.exported() {
		own := &[2]*dto.LabelPair{{Name: new("deployment"), Value: new(ref.Arg())}, {Name: new("namespace"), Value: &ref.Namespace}}
		m.collect(exported, func(f *family, value float64, label ...string) {
			all[f] = append(all[f], sample{own, cmp.Or(label...), value})
		})
	}
	return all
}

// handler writes the process's metrics, and then the workloads' a family at a time. A registry would
// build them all first, which for a large fleet takes a third as much memory again as its cache.
func (m *metrics) handler(process prometheus.Gatherer) http.Handler {
	return gzhttp.GzipHandler(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		gathered, err := process.Gather()
		if err != nil {
			http.Error(w, err.Error(), http.StatusInternalServerError)
			return
		}
		w.Header().Set("Content-Type", string(expfmt.NewFormat(expfmt.TypeTextPlain)))
		// An error in writing means that the scraper has gone.
		for _, f := range gathered {
			_, _ = expfmt.MetricFamilyToText(w, f)
		}
		samples := m.samples()
		for _, f := range slices.SortedFunc(maps.Keys(samples), func(a, b *family) int { return cmp.Compare(a.name, b.name) }) {
			_, _ = expfmt.MetricFamilyToText(w, f.of(samples[f]))
		}
	}))
}

func (m *metrics) server(address string, process prometheus.Gatherer) *manager.Server {
	mux := http.NewServeMux()
	mux.Handle("/metrics", m.handler(process))
	return &manager.Server{Name: "metrics", Server: &http.Server{Addr: address, Handler: mux, ReadHeaderTimeout: 30 * time.Second}}
}
