package main

import (
	"fmt"
	"math"
	"math/rand/v2"
	"time"

	kuberand "k8s.io/apimachinery/pkg/util/rand"
)

const (
	cpuMetric    = "container_cpu_usage_seconds_total"
	perNamespace = 20
	// distinctNames makes a name recur in every tenth namespace, as "api" does in a real cluster.
	distinctNames = 10 * perNamespace
	// request is each pod's, in cores.
	request = 0.5

	day, week = 24 * 60, 7 * 24 * 60
)

// A minute counts from the Unix epoch.
type minute int64

func minuteOf(t time.Time) minute { return minute(t.Unix() / 60) }
func (m minute) time() time.Time  { return time.Unix(int64(m)*60, 0) }

// shapes are weeks of load, each with a peak of 1.
var shapes = []*[week]float64{
	weekOf(func(hour float64, _ bool) float64 { return 0.6 - 0.4*math.Cos(2*math.Pi*hour/24) }),
	weekOf(func(hour float64, working bool) float64 { return 0.15 + 0.85*only(working)*hump(hour, 13, 4) }),
	weekOf(func(hour float64, working bool) float64 {
		return 0.2 + (0.3+0.2*only(working))*hump(hour, 12, 2) + 0.8*hump(hour, 19, 1.5)
	}),
	weekOf(func(hour float64, _ bool) float64 { return 0.25 + 0.75*only(hour >= 2 && hour < 4) }),
	weekOf(func(float64, bool) float64 { return 1 }),
}

func weekOf(load func(hour float64, working bool) float64) *[week]float64 {
	var shape [week]float64
	for i := range shape {
		shape[i] = load(float64(i%day)/60, i < 5*day)
	}
	return &shape
}

func hump(hour, at, width float64) float64 {
	return math.Exp(-(hour - at) * (hour - at) / (width * width))
}

func only(holds bool) float64 {
	if holds {
		return 1
	}
	return 0
}

// A service is one Deployment of the fleet, and the state of its load.
type service struct {
	namespace, name string
	// hash is that of the pods' template.
	hash string
	pods []pod

	random, naming *rand.Rand
	shape          *[week]float64
	shift          minute
	peak, noise    float64
	drift, surge   float64
	rolloutAt      minute
	// lastRollout keeps the pods that the cluster is given the same to the end.
	lastRollout minute
}

type pod struct {
	name    string
	seconds float64
}

// newFleet returns services that differ in shape, phase, size and noise. After so many distinct ones, they repeat.
func newFleet(count, distinct int, start, end minute) []*service {
	fleet := make([]*service, count)
	for i := range fleet {
		kind := i % distinct
		random := rand.New(rand.NewPCG(1, uint64(kind)))
		s := &service{
			namespace: fmt.Sprintf("team-%04d", i/perNamespace), name: fmt.Sprintf("service-%03d", i%distinctNames),
			naming: rand.New(rand.NewPCG(3, uint64(i))),
			pods:   make([]pod, 2+kind%3), random: random, shape: shapes[kind%len(shapes)], shift: minute(random.IntN(day)),
			noise: 0.02 + 0.13*random.Float64(), rolloutAt: start + minute(random.IntN(week)), lastRollout: end - 60,
		}
		s.peak = float64(len(s.pods)) * request * (0.5 + 0.3*random.Float64())
		s.rollOut()
		fleet[i] = s
	}
	return fleet
}

func (s *service) rollOut() {
	s.hash = kuberand.SafeEncodeString(fmt.Sprint(1e9 + s.naming.IntN(1e9)))
	for i := range s.pods {
		s.pods[i] = pod{name: s.name + "-" + s.hash + "-" + kuberand.SafeEncodeString(fmt.Sprint(10_000+10*s.naming.IntN(9000)+i))}
	}
}

// advance counts one more minute of usage, and reports whether the weekly rollout has replaced the pods.
func (s *service) advance(now minute) (rolledOut bool) {
	if rolledOut = now == s.rolloutAt && now < s.lastRollout; rolledOut {
		s.rollOut()
		s.rolloutAt += week
	}
	// The level wanders over hours, and about once a week a surge fades over some minutes.
	s.drift, s.surge = 0.995*s.drift+0.005*s.random.NormFloat64(), 0.95*s.surge+only(s.random.IntN(week) == 0)
	cores := s.peak * s.shape[(now+s.shift)%week] * max(0, 1+s.drift+s.surge+s.noise*s.random.NormFloat64())
	// Binary fractions keep the blocks small.
	each := math.Round(60*cores/float64(len(s.pods))*256) / 256
	for i := range s.pods {
		s.pods[i].seconds += each
	}
	return rolledOut
}

func (s *service) labels(p pod) map[string]string {
	return map[string]string{"__name__": cpuMetric, "job": "kubelet", "namespace": s.namespace, "pod": p.name, "container": "app"}
}
