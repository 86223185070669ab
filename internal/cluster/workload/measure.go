package workload

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/tidetable/tidetable/internal/core/load"
	"github.com/tidetable/tidetable/internal/core/settings"
)

// A Measure is a target, sized for a workload's pods. Usage and request cover the same containers.
type Measure struct {
	Target string
	// Amount and Request are what settings.Target.Size returns. Limit is the CPU limit, or zero.
	Amount, Request, Limit float64
	// Mixed is set while the serving pods differ in size.
	Mixed bool
	// Only names the one container that counts. Otherwise all do, but for those in Except.
	Only   string
	Except []string
	// Requests holds the request of every container that has one, counted or not.
	Requests map[string]float64
	// Unlike holds, by pod, the Requests of those that differ from the rest, as in a rollout.
	Unlike map[string]map[string]float64
	// Err says why the target cannot be measured, and the fix.
	Err error
}

// Counts reports whether a container's usage is part of the measure.
func (m Measure) Counts(container string) bool {
	return m.Only == container || m.Only == "" && !slices.Contains(m.Except, container)
}

// RequestsOf returns the requests of a pod's containers.
func (m Measure) RequestsOf(pod string) map[string]float64 {
	if own, ok := m.Unlike[pod]; ok {
		return own
	}
	return m.Requests
}

// PodRequest is the request itself. Request is raised to a target above it, and stands in where there is none.
func (m Measure) PodRequest() (sum float64) {
	for container, request := range m.Requests {
		if m.Counts(container) {
			sum += request
		}
	}
	// A pod's own request overrides its containers'.
	if sum == 0 || m.Request > max(sum, m.Amount) {
		return m.Request
	}
	return sum
}

// Usage returns the measure as a decision takes it, with nothing read yet.
func (m Measure) Usage() load.Usage {
	return load.Usage{Target: m.Target, Amount: m.Amount, Request: m.Request, Limit: m.Limit, Mixed: m.Mixed}
}

// Note returns a warning about containers that are not counted, or "".
func (m Measure) Note() string {
	if len(m.Except) == 0 || m.Err != nil {
		return ""
	}
	return fmt.Sprintf("%s is not counted for %s, which has no %[1]s request; set one to count it", m.Target, strings.Join(m.Except, ", "))
}

// Measures sizes each target by the pods that serve, so that injected sidecars count and Pending pods do not.
func (w *Workload) Measures(s settings.Settings) []Measure {
	measures, pods, spec := make([]Measure, len(s.Targets)), w.States(), w.modelSpec()
	var resized map[string]float64
	if len(w.Sizing.Sizes) > 0 {
		resized = w.Sizing.CPUOf(w.PodSizes())
	}
	for i, target := range s.Targets {
		m := Measure{Target: target.Name}
		switch target.Name {
		case settings.CPU, settings.Memory:
			m = w.measureResource(spec, target, s.Container, resized)
			if len(pods) > 0 {
				w.sizeByPods(&m, pods, target, resized)
			}
		case settings.NetworkIn, settings.NetworkOut:
			if spec.HostNetwork {
				m.Err = fmt.Errorf("%s would measure the whole node, since the pods use hostNetwork; use another target", target.Name)
			}
		}
		if m.Err == nil {
			m.Amount, m.Request = target.Size(m.Request)
		} else {
			m.Request = 0
		}
		measures[i] = m
	}
	return measures
}

// WorkMeasures returns CPU where it is no target and the workload may sleep for lack of work, as it shows work in progress.
func (w *Workload) WorkMeasures(s settings.Settings) []Measure {
	if !s.MayIdle || slices.ContainsFunc(s.Targets, func(t settings.Target) bool { return t.Name == settings.CPU }) {
		return nil
	}
	s.Targets = []settings.Target{{Name: settings.CPU, Share: 0.7}}
	measures := w.Measures(s)
	if measures[0].Err != nil {
		s.Targets, s.Container = []settings.Target{{Name: settings.CPU, Amount: coresWithoutRequest}}, ""
		measures = w.Measures(s)
	}
	return measures
}

// coresWithoutRequest stands in for the target of a pod that has no CPU request.
const coresWithoutRequest = 0.5

// modelSpec is a live pod's where there is one, since the template lacks what admission adds.
func (w *Workload) modelSpec() *corev1.PodSpec {
	if len(w.Pods) == 0 {
		return w.Template
	}
	return &w.Pods[w.States().Model()].Spec
}

func (w *Workload) sizeByPods(m *Measure, pods load.Pods, target settings.Target, resized map[string]float64) {
	sizes := make([]load.Size, len(pods))
	m.Unlike = map[string]map[string]float64{}
	for i := range w.Pods {
		own := w.measureResource(&w.Pods[i].Spec, target, m.Only, resized)
		sizes[i] = load.Size{Request: own.Request, Limit: own.Limit}
		if !maps.Equal(own.Requests, m.Requests) {
			m.Unlike[w.Pods[i].Name] = own.Requests
		}
	}
	size := pods.Size(sizes)
	m.Request, m.Limit, m.Mixed = size.Request, size.Limit, size.Mixed
}

// measureResource takes the CPU requests in resized, by container, for the spec's own.
func (w *Workload) measureResource(spec *corev1.PodSpec, target settings.Target, only string, resized map[string]float64) Measure {
	name := corev1.ResourceName(target.Name)
	m := Measure{Target: target.Name, Only: only, Requests: map[string]float64{}}
	containers := longRunning(spec)
	var names []string
	for _, container := range containers {
		names = append(names, container.Name)
		if request := amount(container.Resources.Requests, name); request > 0 {
			if name == corev1.ResourceCPU {
				request = cmp.Or(resized[container.Name], request)
			}
			m.Requests[container.Name] = request
		}
	}
	own := w.Template.Containers
	if !slices.ContainsFunc(own, func(c corev1.Container) bool { return slices.Contains(names, c.Name) }) {
		// A rollout has renamed them all since this pod was made.
		own = spec.Containers
	}
	ownRequest := slices.ContainsFunc(own, func(c corev1.Container) bool { return m.Requests[c.Name] > 0 })
	switch {
	case only != "" && !slices.Contains(names, only):
		m.Err = fmt.Errorf("the pods have no container %q; set %scontainer to one of %s", only, settings.Prefix, strings.Join(names, ", "))
		return m
	case only != "":
		m.Request = m.Requests[only]
	case spec.Resources != nil && amount(spec.Resources.Requests, name) > 0:
		m.Request = amount(spec.Resources.Requests, name)
	// A sidecar's request alone would size the application by its proxy.
	case ownRequest:
		for _, container := range names {
			m.Request += m.Requests[container]
			if m.Requests[container] == 0 {
				m.Except = append(m.Except, container)
			}
		}
	}
	if m.Request == 0 && target.Share > 0 {
		m.Err = fmt.Errorf("there is no %s request to take a share of; set resources.requests.%[1]s, or give %stargets a quantity", name, settings.Prefix)
	}
	if name == corev1.ResourceCPU {
		m.Limit = cpuLimit(spec, containers, m)
	}
	return m
}

// cpuLimit is zero where a counted container has no limit.
func cpuLimit(spec *corev1.PodSpec, containers []*corev1.Container, m Measure) float64 {
	if m.Only == "" && spec.Resources != nil && amount(spec.Resources.Limits, corev1.ResourceCPU) > 0 {
		return amount(spec.Resources.Limits, corev1.ResourceCPU)
	}
	var total float64
	for _, container := range containers {
		if !m.Counts(container.Name) {
			continue
		}
		limit := amount(container.Resources.Limits, corev1.ResourceCPU)
		if limit == 0 {
			return 0
		}
		total += limit
	}
	return total
}

// longRunning returns the containers and the native sidecars.
func longRunning(spec *corev1.PodSpec) []*corev1.Container {
	var containers []*corev1.Container
	for i := range spec.Containers {
		containers = append(containers, &spec.Containers[i])
	}
	for i := range spec.InitContainers {
		if policy := spec.InitContainers[i].RestartPolicy; policy != nil && *policy == corev1.ContainerRestartPolicyAlways {
			containers = append(containers, &spec.InitContainers[i])
		}
	}
	return containers
}

func amount(list corev1.ResourceList, name corev1.ResourceName) float64 {
	quantity := list[name]
	return float64(quantity.MilliValue()) / 1000
}
