package workload

import (
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tidetable/tidetable/internal/core/decide"
)

// StatefulSet numbers its pods. Five digits could be the random suffix of a DaemonSet's or a Job's.
var StatefulSet = &Kind{
	GroupVersionKind: appsv1.SchemeGroupVersion.WithKind("StatefulSet"), Words: []string{"statefulset", "statefulsets", "sts"},
	object: &appsv1.StatefulSet{}, list: &appsv1.StatefulSetList{}, PodSuffix: "-(?:0|[1-9][0-9]{0,3})",
	owner: func(pod *corev1.Pod) (string, string) {
		if owner := metav1.GetControllerOfNoCopy(pod); owner != nil && owner.Kind == "StatefulSet" && owner.APIVersion == "apps/v1" {
			return owner.Name, pod.Labels[appsv1.StatefulSetRevisionLabel]
		}
		return "", ""
	},
	read: func(object client.Object, w *Workload) {
		s := object.(*appsv1.StatefulSet)
		w.Replicas, w.Ready, w.Selector, w.Template = ptr.Deref(s.Spec.Replicas, 1), s.Status.ReadyReplicas, s.Spec.Selector, &s.Spec.Template.Spec
		w.PodLabels, w.Unobserved = s.Spec.Template.Labels, s.Status.ObservedGeneration < s.Generation
		w.RollingOut, w.ScaleRules = replacesPods(s), decide.ScaleRules{
			InTurn: s.Spec.PodManagementPolicy != appsv1.ParallelPodManagement, Pause: time.Duration(s.Spec.MinReadySeconds) * time.Second, Numbered: true,
		}
		if volumes := s.Spec.PersistentVolumeClaimRetentionPolicy; volumes != nil && volumes.WhenScaled == appsv1.DeletePersistentVolumeClaimRetentionPolicyType && len(s.Spec.VolumeClaimTemplates) > 0 {
			w.ScaleRules.NeverScaleDown = decide.KeepsVolumes
		} else if len(s.OwnerReferences) > 0 {
			w.ScaleRules.NeverScaleDown = decide.OwnedByOperator
		}
	},
	slim: func(object client.Object) {
		s := object.(*appsv1.StatefulSet)
		s.Spec.Template = slimTemplate(s.Spec.Template)
		s.Spec.VolumeClaimTemplates = make([]corev1.PersistentVolumeClaim, min(len(s.Spec.VolumeClaimTemplates), 1))
	},
}

// replacesPods is false for the old pods that a partition or OnDelete leaves, since those may stay for ever.
func replacesPods(s *appsv1.StatefulSet) bool {
	var partition int32
	if rolling := s.Spec.UpdateStrategy.RollingUpdate; rolling != nil {
		partition = ptr.Deref(rolling.Partition, 0)
	}
	return s.Spec.UpdateStrategy.Type != appsv1.OnDeleteStatefulSetStrategyType && s.Status.UpdateRevision != s.Status.CurrentRevision &&
		s.Status.UpdatedReplicas < ptr.Deref(s.Spec.Replicas, 1)-partition
}
