package snapshot

import (
	"encoding/json"

	"github.com/tidetable/tidetable/internal/cluster/workload"
	"github.com/tidetable/tidetable/internal/core/tick"
)

// ForTick returns a resolved snapshot in plain values. It has nothing of the install, and nothing measured.
func (s *Snapshot) ForTick() tick.Snapshot {
	in := tick.Snapshot{InForce: s.InForce, Workload: tick.Workload{
		Namespace: s.Namespace, Arg: s.Arg(), Replicas: s.Replicas, Marks: s.Marks(), Writer: workload.LastWriter(s.Object.GetManagedFields()),
		RollingOut: s.RollingOut, Unobserved: s.Unobserved, Refusal: s.Refusal, OverQuota: s.OverQuota(), NamespaceUnread: s.NamespaceMeta.Unread, LivePods: int32(len(s.Pods)),
		TemplateRequest: func(container, resource string) float64 { return workload.RequestOf(s.Template, container, resource) },
	}}
	if s.Claimant.Kind != nil {
		in.Workload.Claimant = s.Claimant.Arg()
	}
	if s.Policy.Settings.Resize || len(s.Status.Sizing.Sizes)+len(s.Status.Sizing.Before)+len(in.Workload.Marks.Sizes) > 0 {
		in.Workload.Pods, in.Workload.KilledAt, in.Workload.Terminating = s.PodSizes(), s.KilledAt(""), s.Terminating
	}
	for _, h := range s.HPAs {
		hpa := tick.HPA{
			HPA: *h.Bounds(), Name: h.Name, Controller: h.Controller, Writer: workload.LastWriter(h.ManagedFields),
			Marked: h.Marked(), Raised: h.Raised(), Spent: h.Spent(s.Now), MayEcho: h.MayEcho(), Echoed: h.Echoed(),
			ByUtilization: h.ByUtilization(), CPUShare: h.CPUShare(),
		}
		// It came from JSON, so it cannot fail.
		hpa.Spec, _ = json.Marshal(h.ReplacedSpec())
		if hpa.Exported {
			hpa.FloorAdvice = h.FloorAdvice()
		}
		in.HPAs = append(in.HPAs, hpa)
	}
	return in
}
