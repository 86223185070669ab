package closedloop

import (
	"math"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/tidetable/tidetable/internal/core/load"
	"github.com/tidetable/tidetable/internal/core/settings"
	"github.com/tidetable/tidetable/internal/core/simulate"
)

const (
	historyStep = time.Minute
	// An HPA doubts the CPU of a pod that is this young, unless it was Ready for all of its sample.
	cpuInitialization = 5 * time.Minute
)

// A monitor stands in for cAdvisor and Prometheus.
type monitor struct {
	lag    int
	jitter float64
	noise  rand.PCG
	// live is the last scrape. all and warm are the history of every pod, and of those past their start-up.
	live      load.Reading
	all, warm []load.Point
	work      []load.Point
	// memory is the fullest pod's.
	memory []load.Point
	// latency is the last scrape's.
	latency   load.Point
	latencies []load.Point
}

func (m *monitor) scrapeLatency(now Moment, active faults) {
	m.latency = load.Point{Total: 0.1, Known: !m.live.Failed && now.Load > 0 && !active.has(NoLatency)}
	if now.Slow || active.has(SlowBackend) {
		m.latency.Total = 1
	}
	if now.At%historyStep == historyStep/2 {
		m.latencies = append(m.latencies, m.latency)
	}
}

func (m *monitor) scrape(now time.Time, at time.Duration, d *deployment, demand float64, active faults) {
	clear(m.live.Pods)
	m.live.Total = demand
	m.live.At, m.live.Failed = now, active.has(Blind) || active.has(Blinking) && at%flapEvery == 0
	var all, warm load.Point
	for _, p := range d.pods[active.find(Unscraped).strikes(len(d.pods)):] {
		if p.ran <= m.lag || m.live.Failed {
			continue
		}
		used := p.used[m.lag] * (1 + m.jitter*(2*float64(m.noise.Uint64())/(1<<64)-1))
		m.live.Pods[p.Name] = load.PodUsage{Total: used}
		all = load.Point{Total: all.Total + used, Pods: all.Pods + 1, Known: true}
		if now.Sub(p.Started) >= startUpLasts+historyStep {
			warm = load.Point{Total: warm.Total + used, Pods: warm.Pods + 1, Known: true}
		}
	}
	if at%historyStep == historyStep/2 {
		m.all, m.warm = append(m.all, all), append(m.warm, warm)
		m.work = append(m.work, load.Point{Total: demand, Known: !m.live.Failed})
		m.memory = append(m.memory, load.Point{Total: d.usedMemory(active), Known: !m.live.Failed})
	}
}

// memoryPerCore is the share of its memory request that a pod uses for each core, on top of its heap.
const memoryPerCore = 0.02

func (m *monitor) history(start time.Time, target string, heap float64) load.History {
	points := m.work
	if target != work {
		points = load.WithoutStartUp(m.all, m.warm)
	}
	if target == settings.Memory {
		points = slices.Clone(points)
		for i, p := range points {
			points[i].Total = heap*float64(p.Pods) + memoryPerCore*p.Total
		}
	}
	return load.History{Start: start, Step: historyStep, Points: points}.Trimmed()
}

func (m *monitor) reading(target string, heap float64) *load.Reading {
	if target != settings.Memory {
		return &m.live
	}
	memory := m.live
	memory.Pods = map[string]load.PodUsage{}
	for name, cpu := range m.live.Pods {
		memory.Pods[name] = load.PodUsage{Total: heap + memoryPerCore*cpu.Total}
	}
	return &memory
}

// metric groups the pods as the HPA controller does.
func (m *monitor) metric(now time.Time, d *deployment) (metric simulate.Metric) {
	var requests float64
	for _, p := range d.pods {
		sample, sampled := m.live.Pods[p.Name]
		starting := !p.Ready && p.Since.Sub(p.Created) < 30*time.Second
		if now.Sub(p.Created) < cpuInitialization {
			starting = !p.Ready || now.Sub(p.Since) < time.Duration(m.lag+1)*Tick
		}
		switch {
		case p.Pending || sampled && starting:
			metric.Unready++
		case !sampled:
			metric.Missing++
		default:
			metric.Usage, metric.Pods, requests = metric.Usage+sample.Total, metric.Pods+1, requests+d.sizeOf(now, p).Request
		}
	}
	if metric.Pods == 0 {
		return simulate.Metric{Usage: math.NaN()}
	}
	metric.Request = requests / float64(metric.Pods)
	return metric
}
