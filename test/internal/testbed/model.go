package testbed

import (
	"math"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/rand"
)

// A Curve is a quantity over time. A nil one is 0.
type Curve func(time.Time) float64

func (c Curve) at(t time.Time) float64 {
	if c == nil {
		return 0
	}
	return c(t)
}

// Flat returns a constant curve.
func Flat(value float64) Curve { return func(time.Time) float64 { return value } }

// Sine returns a curve that is at its highest at peak, and every period before and after.
func Sine(low, high float64, period time.Duration, peak time.Time) Curve {
	return func(t time.Time) float64 {
		return low + (high-low)*(1+math.Cos(2*math.Pi*phase(t, peak, period)))/2
	}
}

// Square returns a curve that is high for half a period from rise, and every period before and after.
func Square(low, high float64, period time.Duration, rise time.Time) Curve {
	return func(t time.Time) float64 {
		if phase(t, rise, period) < 0.5 {
			return high
		}
		return low
	}
}

func phase(t, origin time.Time, period time.Duration) float64 {
	turns := t.Sub(origin).Seconds() / period.Seconds()
	return turns - math.Floor(turns)
}

// A Model says how a Deployment's pods behave. In the zero Model they are Ready at once, and use nothing.
type Model struct {
	// The demand on the whole Deployment, spread evenly over the first containers of its Ready pods:
	// cores, bytes, and bytes a second. A container gets no more CPU than its limit.
	CPU, Memory, NetworkIn, NetworkOut Curve
	// Containers holds what containers use besides, by name.
	Containers map[string]Overhead
	// StartTime is how long a pod runs before it is Ready.
	StartTime time.Duration
	// Fate befalls pods that are not yet Ready.
	Fate Fate
	// IdleImage is one whose pods get no traffic, as in a preview.
	IdleImage string
	// MetricsAPI has the pods' usage served at metrics.k8s.io too, for an HPA or in place of Prometheus.
	MetricsAPI bool
	Stamping   Stamping
}

// An Overhead is what a container uses apart from the Deployment's demand.
type Overhead struct {
	IdleCPU, IdleMemory float64
	// StartUpCPU is burnt for StartUpTime after the pod starts.
	StartUpCPU  float64
	StartUpTime time.Duration
	// CPUShare is the CPU that a sidecar spends for each core of demand on its pod.
	CPUShare float64
}

// A Fate is what becomes of a new pod.
type Fate int

// A pod that is Pending finds no node.
const (
	Healthy Fate = iota
	Pending
	CrashLooping
)

// A meter counts what one pod uses, as cAdvisor does.
type meter struct {
	// id tells apart the pods that have had one name.
	namespace, pod, id string
	started, read      time.Time
	containers         []containerMeter
	received, sent     float64
	stamping           Stamping
}

type containerMeter struct {
	name               string
	limit              float64
	cores, memory      float64
	seconds            float64
	periods, throttled float64
	cadvisor           refresher
}

func newMeter(namespace, pod string, spec *corev1.PodSpec, started time.Time, seed uint64) *meter {
	m := &meter{namespace: namespace, pod: pod, id: rand.String(8), started: started, read: started}
	for i, c := range slices.Concat(spec.Containers, sidecars(spec)) {
		m.containers = append(m.containers, containerMeter{
			name: c.Name, limit: c.Resources.Limits.Cpu().AsApproximateFloat64(), cadvisor: newRefresher(seed<<8+uint64(i), started),
		})
	}
	return m
}

// sidecars returns the init containers that keep running.
func sidecars(spec *corev1.PodSpec) []corev1.Container {
	return slices.DeleteFunc(slices.Clone(spec.InitContainers), func(c corev1.Container) bool { return c.RestartPolicy == nil })
}

// advance counts up to now, with the pod taking a share of the demand.
func (m *meter) advance(now time.Time, model Model, share float64) {
	const cfsPeriodsPerSecond = 10
	elapsed := now.Sub(m.read).Seconds()
	middle := m.read.Add(now.Sub(m.read) / 2)
	m.read, m.stamping = now, model.Stamping
	m.received += elapsed * share * model.NetworkIn.at(middle)
	m.sent += elapsed * share * model.NetworkOut.at(middle)
	demand := share * model.CPU.at(middle)
	for i := range m.containers {
		c := &m.containers[i]
		overhead := model.Containers[c.name]
		c.cores, c.memory = overhead.IdleCPU+overhead.CPUShare*demand, overhead.IdleMemory
		if i == 0 {
			c.cores += demand
			c.memory += share * model.Memory.at(now)
		}
		if middle.Sub(m.started) < overhead.StartUpTime {
			c.cores += overhead.StartUpCPU
		}
		c.periods += elapsed * cfsPeriodsPerSecond
		if c.limit > 0 && c.cores > c.limit {
			c.cores = c.limit
			c.throttled += elapsed * cfsPeriodsPerSecond
		}
		c.seconds += elapsed * c.cores
		c.cadvisor.catchUp(now, c.seconds, c.cores)
	}
}

const cpuMetric = "container_cpu_usage_seconds_total"

// A reading is the value of one of a pod's series.
type reading struct {
	metric, container, image string
	value                    float64
}

// readings lists the pod's series, always in the same order. As under containerd, the pod's total has no container
// and no image, and the sandbox has an image and no container.
func (m *meter) readings() []reading {
	const (
		cpu, memory = cpuMetric, "container_memory_working_set_bytes"
		app, pause  = "app:1", "pause:1"
	)
	totalCPU, totalMemory := reading{metric: cpu}, reading{metric: memory}
	readings := []reading{
		{cpu, "", pause, 0.01},
		{memory, "", pause, 200_000},
		{"container_network_receive_bytes_total", "", pause, m.received},
		{"container_network_transmit_bytes_total", "", pause, m.sent},
	}
	for _, c := range m.containers {
		totalCPU.value += c.seconds
		totalMemory.value += c.memory
		readings = append(readings,
			reading{cpu, c.name, app, c.seconds},
			reading{memory, c.name, app, c.memory},
			reading{"container_start_time_seconds", c.name, app, float64(m.started.Unix())})
		if c.limit > 0 {
			readings = append(readings,
				reading{"container_cpu_cfs_periods_total", c.name, app, c.periods},
				reading{"container_cpu_cfs_throttled_periods_total", c.name, app, c.throttled})
		}
	}
	return append(readings, totalCPU, totalMemory)
}

// scraped returns a reading as a scrape finds it, with the time that the store gives it.
func (m *meter) scraped(r reading) (float64, time.Time) {
	i := slices.IndexFunc(m.containers, func(c containerMeter) bool { return c.name == r.container })
	switch {
	case m.stamping == Exact || i < 0 || r.metric != cpuMetric:
		return r.value, m.read
	case m.stamping == Kept:
		return m.containers[i].cadvisor.seconds, m.containers[i].cadvisor.at
	}
	return m.containers[i].cadvisor.seconds, m.read
}

func (m *meter) labels(r reading) map[string]string {
	labels := map[string]string{"namespace": m.namespace, "pod": m.pod, "id": m.id, "container": r.container, "image": r.image}
	if strings.HasPrefix(r.metric, "container_network_") {
		labels["interface"] = "eth0"
	}
	return labels
}
