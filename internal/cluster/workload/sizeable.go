package workload

import (
	"cmp"
	"context"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tidetable/tidetable/internal/core/requests"
	"github.com/tidetable/tidetable/internal/core/score"
	"github.com/tidetable/tidetable/internal/core/settings"
)

// SizeRules are the LimitRanges, quotas and VPAs that bear on requests.
type SizeRules struct {
	ranges []*corev1.LimitRange
	vpas   []*vpa
	quotas Quotas
}

// Read adds those of a namespace, or of all for "". A cluster need have no VPAs.
func (r *SizeRules) Read(ctx context.Context, c client.Reader, namespace string) error {
	if err := Each(ctx, c, &corev1.LimitRangeList{}, func(one *corev1.LimitRange) { r.ranges = append(r.ranges, one) }, client.InNamespace(namespace)); err != nil {
		return fmt.Errorf("list LimitRanges: %w", err)
	}
	if err := Each(ctx, c, verticalAutoscaler.list, func(one *vpa) { r.vpas = append(r.vpas, one) }, client.InNamespace(namespace)); err != nil && !Unserved(err) {
		return fmt.Errorf("list VPAs: %w", err)
	}
	return r.quotas.Read(ctx, c, namespace, nil)
}

// Sizeable returns the workload as advice takes it, but for its usage. With scaled set, the settings' count follows the load.
func (w *Workload) Sizeable(now time.Time, s settings.Settings, scaled bool, rules *SizeRules) requests.Workload {
	spec := w.modelSpec()
	sizeable := requests.Workload{
		Now: now, Guaranteed: guaranteed(spec), Settings: s, Count: requests.Count{Min: max(1, w.Replicas), Max: max(1, w.Replicas)},
		TimeToStart: w.States().TimeToStart(), Quota: rules.quotas.leftTo(w), Pod: w.PodTakes(),
	}
	if hpa := w.HPAs.First(); hpa != nil {
		sizeable.Count = requests.Count{Min: max(1, hpa.OriginalMin(), s.ChosenMin()), Max: hpa.Spec.MaxReplicas, Share: hpa.shareOf(settings.CPU)}
		if s.Enabled {
			// The HPA's minimum then follows the request too.
			sizeable.Count.Share = cmp.Or(sizeable.Count.Share, s.ShareOf(settings.CPU))
		}
	} else if scaled {
		sizeable.Count = requests.Count{Min: s.MinReplicas, Max: s.MaxReplicas, Share: s.ShareOf(settings.CPU)}
	}
	counted := w.measureResource(spec, settings.Target{Name: settings.CPU}, s.Container, nil)
	for _, c := range longRunning(spec) {
		one := requests.Container{
			Name: c.Name, Today: requestsOf(c.Resources.Requests), Limits: requestsOf(c.Resources.Limits),
			Template: requestsOf(c.Resources.Requests), Shares: w.sharesOf(c.Name),
			Counted: counted.Counts(c.Name), KilledAt: w.KilledAt(c.Name), Answered: w.Sizing.ChangedAt.After(w.KilledAt(c.Name)),
		}
		inTemplate, _ := ContainerOf(w.Template, c.Name)
		one.Heap = heapOf(inTemplate)
		for _, target := range s.Targets {
			if scaled && (s.Container == "" || s.Container == c.Name) {
				lowerShare(one.Shares, target)
			}
		}
		// Pods may be on their way to another size, which is then today's.
		for _, size := range w.Sizing.Sizes {
			if size.Container == c.Name {
				sizeable.Pod.Add(size.To-one.Today[size.Resource], unitOf[size.Resource])
				one.Today[size.Resource], one.Template[size.Resource] = size.To, size.From
			}
		}
		one.Least, one.Most = rules.bounds(w.Namespace, spec, c, sizeable.Guaranteed)
		sizeable.Containers = append(sizeable.Containers, one)
	}
	return sizeable
}

// unitOf is what a core or a byte of a request takes.
var unitOf = map[string]score.Amounts{settings.CPU: {score.CPU: 1}, settings.Memory: {score.Memory: 1.0 / score.GiB}}

// sharesOf returns the lowest utilisation of each of a container's requests that an HPA aims at.
func (w *Workload) sharesOf(container string) settings.Requests {
	shares := settings.Requests{}
	for _, hpa := range w.HPAs {
		for _, metric := range hpa.Spec.Metrics {
			if target, only, ok := ResourceTarget(metric); ok && (only == "" || only == container) {
				lowerShare(shares, target)
			}
		}
	}
	return shares
}

func lowerShare(shares settings.Requests, target settings.Target) {
	if target.Share > 0 {
		shares[target.Name] = min(cmp.Or(shares[target.Name], target.Share), target.Share)
	}
}

func requestsOf(list corev1.ResourceList) settings.Requests {
	return settings.Requests{settings.CPU: amount(list, corev1.ResourceCPU), settings.Memory: amount(list, corev1.ResourceMemory)}
}

// bounds gives each container its present share of a bound on the whole pod.
func (r *SizeRules) bounds(namespace string, spec *corev1.PodSpec, c *corev1.Container, limitsMove bool) (least, most settings.Requests) {
	least, most = settings.Requests{}, settings.Requests{}
	for _, limitRange := range r.ranges {
		for _, item := range limitRange.Spec.Limits {
			for _, resource := range settings.Resources {
				name, share := corev1.ResourceName(resource), 1.0
				if item.Type == corev1.LimitTypePod {
					share = shareOfPod(spec, c, name)
				}
				if limitRange.Namespace != namespace || item.Type == corev1.LimitTypePersistentVolumeClaim {
					continue
				}
				least[resource] = max(least[resource], share*amount(item.Min, name))
				if ratio := amount(item.MaxLimitRequestRatio, name); ratio > 0 && !limitsMove {
					// The API server may refuse even an exact ratio, by a rounding error. It has taken the present request.
					exact, present := amount(c.Resources.Limits, name)/ratio, amount(c.Resources.Requests, name)
					least[resource] = max(least[resource], min(exact*(1+1e-5), max(exact, present)))
				}
				if own := share * amount(item.Max, name); own > 0 {
					most[resource] = min(cmp.Or(most[resource], own), own)
				}
			}
		}
	}
	return least, most
}

func shareOfPod(spec *corev1.PodSpec, c *corev1.Container, name corev1.ResourceName) float64 {
	var all float64
	for _, other := range longRunning(spec) {
		all += amount(other.Resources.Requests, name)
	}
	return amount(c.Resources.Requests, name) / cmp.Or(all, 1)
}

// scaledByUtilization names an HPA that divides by a resource's request, or is "".
func (w *Workload) scaledByUtilization(resource string) string {
	for _, hpa := range w.HPAs {
		if hpa.shareOf(resource) > 0 {
			return hpa.Name
		}
	}
	return ""
}

// LeftAlone says why a request is not to be applied, or is "".
func (w *Workload) LeftAlone(s settings.Settings, rules *SizeRules, container, resource string) string {
	for _, one := range rules.vpas {
		target := one.Spec.TargetRef
		if (Ref{KindOf(target.APIVersion, target.Kind), one.Namespace, target.Name}) == w.Ref && one.Spec.sets(container, resource) {
			return fmt.Sprintf("%s is left alone, as VPA %s sets it; remove it from that one's controlledResources", resource, one.Name)
		}
	}
	switch spec, hpa := w.modelSpec(), w.scaledByUtilization(resource); {
	case w.Kind.Scalable != "":
		return fmt.Sprintf("the pods are left alone, as a %s's template is not known for sure; commit what rightsize advises", w.Kind.Kind)
	case hpa != "":
		return fmt.Sprintf("%s is left alone, as HPA %s scales on its utilisation; commit what rightsize advises", resource, hpa)
	case resource == settings.Memory && s.ShareOf(resource) > 0:
		return "memory is left alone, as the count goes by a share of it; give that target as a quantity"
	case guaranteed(spec):
		return "the pods are left alone, as they are Guaranteed and their limits would have to move; commit what rightsize advises"
	case spec.Resources != nil:
		return "the pods are left alone, as they have pod-level resources; size those by hand"
	case RequestOf(w.Template, container, resource) == 0 && RequestOf(spec, container, resource) > 0:
		return fmt.Sprintf("%s of %s is left alone, as the template does not set it; commit what rightsize advises", resource, container)
	}
	return ""
}
