package workload

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tidetable/tidetable/internal/core/requests"
	"github.com/tidetable/tidetable/internal/core/settings"
)

// verticalAutoscaler is only ever listed.
var verticalAutoscaler = &Kind{
	GroupVersionKind: schema.GroupVersionKind{Group: "autoscaling.k8s.io", Version: "v1", Kind: "VerticalPodAutoscaler"},
	object:           &vpa{}, list: &customList[vpa]{},
}

type vpa = custom[vpaSpec, struct{}]

type vpaSpec struct {
	TargetRef    reference `json:"targetRef"`
	UpdatePolicy struct {
		UpdateMode string `json:"updateMode"`
	} `json:"updatePolicy"`
	ResourcePolicy struct {
		ContainerPolicies []vpaPolicy `json:"containerPolicies"`
	} `json:"resourcePolicy"`
}

type vpaPolicy struct {
	ContainerName       string    `json:"containerName"`
	Mode                string    `json:"mode"`
	ControlledResources *[]string `json:"controlledResources"`
}

func (spec vpaSpec) sets(container, resource string) bool {
	var policy vpaPolicy
	for _, own := range spec.ResourcePolicy.ContainerPolicies {
		if own.ContainerName == container || own.ContainerName == "*" && policy.ContainerName == "" {
			policy = own
		}
	}
	return spec.UpdatePolicy.UpdateMode != "Off" && policy.Mode != "Off" && (policy.ControlledResources == nil || slices.Contains(*policy.ControlledResources, resource))
}

// SizeRules are the LimitRanges and the VPAs that bear on requests.
type SizeRules struct {
	ranges []*corev1.LimitRange
	vpas   []*vpa
}

// Read adds those of a namespace, or of all for "". A cluster need have no VPAs.
func (r *SizeRules) Read(ctx context.Context, c client.Reader, namespace string) error {
	if err := Each(ctx, c, &corev1.LimitRangeList{}, func(one *corev1.LimitRange) { r.ranges = append(r.ranges, one) }, client.InNamespace(namespace)); err != nil {
		return fmt.Errorf("list LimitRanges: %w", err)
	}
	if err := Each(ctx, c, verticalAutoscaler.list, func(one *vpa) { r.vpas = append(r.vpas, one) }, client.InNamespace(namespace)); err != nil && !Unserved(err) {
		return fmt.Errorf("list VPAs: %w", err)
	}
	return nil
}

// Sizeable returns the workload as advice takes it, but for its usage. With scaled set, the settings' count follows the load.
func (w *Workload) Sizeable(s settings.Settings, scaled bool, rules *SizeRules) requests.Workload {
	spec := w.modelSpec()
	sizeable := requests.Workload{Guaranteed: guaranteed(spec), Settings: s, Count: requests.Count{Min: max(1, w.Replicas), Max: max(1, w.Replicas)}}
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
			Counted: counted.Counts(c.Name), Killed: !w.KilledAt(c.Name).IsZero(), Answered: w.Sizing.ChangedAt.After(w.KilledAt(c.Name)),
		}
		// Pods may be on their way to another size, which is then today's.
		for _, size := range w.Sizing.Sizes {
			if size.Container == c.Name {
				one.Today[size.Resource] = size.To
			}
		}
		one.Least, one.Most = rules.bounds(w.Namespace, spec, c, sizeable.Guaranteed)
		sizeable.Containers = append(sizeable.Containers, one)
	}
	return sizeable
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
					least[resource] = max(least[resource], amount(c.Resources.Limits, name)/ratio)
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

// shareOf returns the utilisation of a resource that the HPA aims at, or zero.
func (h *HPA) shareOf(resource string) float64 {
	for _, metric := range h.Spec.Metrics {
		if target, _, ok := ResourceTarget(metric); ok && target.Name == resource && target.Share > 0 {
			return target.Share
		}
	}
	return 0
}

// ByUtilization lists the resources whose request the HPA divides by.
func (h *HPA) ByUtilization() []string {
	return slices.DeleteFunc(slices.Clone(settings.Resources), func(resource string) bool { return h.shareOf(resource) == 0 })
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
	case hpa != "":
		return fmt.Sprintf("%s is left alone, as HPA %s scales on its utilisation; let Tidetable replace that HPA, or commit what rightsize advises", resource, hpa)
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
