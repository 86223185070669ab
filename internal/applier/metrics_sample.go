package applier

import (
	"github.com/prometheus/client_golang/prometheus"
	dto "github.com/prometheus/client_model/go"

	"github.com/tidetable/tidetable/internal/cluster/workload"
)

// A family is a gauge of each workload, with any labels beyond the workload's own.
type family struct {
	desc   *prometheus.Desc
	labels []string
}

func gauge(name, help string, labels ...string) family {
	return family{prometheus.NewDesc("tidetable_"+name, help, append([]string{"deployment", "namespace"}, labels...), nil), labels}
}

// A sample shares its workload's labels with the others. With copies, a scrape of a large fleet would take more memory than its cache.
type sample struct {
	desc   *prometheus.Desc
	labels []*dto.LabelPair
	gauge  dto.Gauge
}

// Desc implements prometheus.Metric.
func (s *sample) Desc() *prometheus.Desc { return s.desc }

// Write implements prometheus.Metric.
func (s *sample) Write(out *dto.Metric) error {
	out.Label, out.Gauge = s.labels, &s.gauge
	return nil
}

// A setter exports one value of a workload.
type setter func(f family, value float64, labels ...string)

func setterFor(ref workload.Ref, out chan<- prometheus.Metric) setter {
	own := []*dto.LabelPair{{Name: new("deployment"), Value: new(ref.Arg())}, {Name: new("namespace"), Value: &ref.Namespace}}
	return func(f family, value float64, labels ...string) {
		s := &sample{desc: f.desc, labels: own, gauge: dto.Gauge{Value: &value}}
		for i, label := range labels {
			s.labels = append(s.labels, &dto.LabelPair{Name: &f.labels[i], Value: &label})
		}
		out <- s
	}
}
