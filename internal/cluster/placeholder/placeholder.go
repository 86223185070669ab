// Package placeholder runs low-priority pods that make a node autoscaler act before the real pods are asked for.
// They run in the install's namespace, so they take nothing from a tenant's quota.
package placeholder

import (
	"context"
	"fmt"
	"hash/crc32"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tidetable/tidetable/internal/cluster/store"
	"github.com/tidetable/tidetable/internal/cluster/workload"
)

// Lease is how long placeholders outlive an applier. Their ReplicaSet belongs to a Job with no pods, whose deadline ends
// both. As the Job's own pods, they would put it in back-off whenever one was preempted.
const Lease = 10 * time.Minute

const (
	// workloadKey says on a ReplicaSet whose placeholders it has.
	workloadKey = "tidetable.io/placeholders-for"
	// setKey selects its pods.
	setKey = "tidetable.io/placeholders"
)

// A Pool is an install's placeholders.
type Pool struct {
	Kube     client.Client
	Uncached client.Reader
	// Template names the PodTemplate that they are made from. It owns their Jobs, so they go with the install.
	Namespace, Template string
}

// A Set is one workload's placeholders.
type Set struct {
	Pool
	Name string
	// Each is nil while there is none.
	lease *batchv1.Job
	pods  *appsv1.ReplicaSet
}

// Get reads a workload's set.
func (p Pool) Get(ctx context.Context, ref workload.Ref) (*Set, error) {
	stem := strings.ReplaceAll(ref.Namespace+"-"+ref.Name, ".", "-")
	s := &Set{Pool: p, Name: fmt.Sprintf("placeholder-%.40s-%08x", stem, crc32.ChecksumIEEE([]byte(ref.String())))}
	key, lease, pods := client.ObjectKey{Namespace: p.Namespace, Name: s.Name}, &batchv1.Job{}, &appsv1.ReplicaSet{}
	if err := p.Kube.Get(ctx, key, lease); err != nil {
		return s, client.IgnoreNotFound(err)
	}
	s.lease = lease
	if err := p.Uncached.Get(ctx, key, pods); err != nil {
		return s, client.IgnoreNotFound(err)
	}
	s.pods = pods
	return s, nil
}

// Exists is false while there is no lease.
func (s *Set) Exists() bool { return s.lease != nil }

// Made counts those that exist, and any that are only about to be replaced.
func (s *Set) Made() int32 {
	if s.pods == nil {
		return 0
	}
	for _, condition := range s.pods.Status.Conditions {
		if condition.Type == appsv1.ReplicaSetReplicaFailure && condition.Status == corev1.ConditionTrue {
			return s.pods.Status.Replicas
		}
	}
	return ptr.Deref(s.pods.Spec.Replicas, 0)
}

// Resize asks for a count, and may renew the lease.
func (s *Set) Resize(ctx context.Context, w *workload.Workload, now time.Time, count int32, renew bool) error {
	if count == 0 {
		return s.Delete(ctx)
	}
	if s.pods == nil {
		return client.IgnoreAlreadyExists(s.create(ctx, w, count))
	}
	if err := s.scale(ctx, count); err != nil {
		return err
	}
	age, deadline := now.Sub(s.lease.CreationTimestamp.Time), time.Duration(ptr.Deref(s.lease.Spec.ActiveDeadlineSeconds, 0))*time.Second
	if !renew || deadline-age >= Lease/2 {
		return nil
	}
	return s.patch(ctx, s.lease.DeepCopy(), fmt.Sprintf(`{"spec": {"activeDeadlineSeconds": %.0f}}`, (age+Lease).Seconds()))
}

// Delete removes them all. The ReplicaSet is emptied first, since the garbage collector may be slower than a node autoscaler.
func (s *Set) Delete(ctx context.Context) error {
	if s.lease == nil {
		return nil
	}
	if err := s.scale(ctx, 0); err != nil {
		return err
	}
	return client.IgnoreNotFound(s.Kube.Delete(ctx, s.lease, client.PropagationPolicy(metav1.DeletePropagationBackground)))
}

func (s *Set) scale(ctx context.Context, count int32) error {
	if s.pods == nil || count == ptr.Deref(s.pods.Spec.Replicas, 0) {
		return nil
	}
	return s.patch(ctx, s.pods, fmt.Sprintf(`{"spec": {"replicas": %d}}`, count))
}

func (s *Set) patch(ctx context.Context, object client.Object, patch string) error {
	return client.IgnoreNotFound(s.Kube.Patch(ctx, object, client.RawPatch(types.MergePatchType, []byte(patch))))
}

func (s *Set) create(ctx context.Context, w *workload.Workload, count int32) error {
	var template corev1.PodTemplate
	if err := s.Uncached.Get(ctx, client.ObjectKey{Namespace: s.Namespace, Name: s.Template}, &template); err != nil {
		return fmt.Errorf("read the placeholders' template: %w", err)
	}
	model, err := wholePod(ctx, s.Uncached, w)
	if err != nil {
		return err
	}
	ownedBy := func(apiVersion, kind string, owner client.Object) metav1.ObjectMeta {
		return metav1.ObjectMeta{
			Namespace: s.Namespace, Name: s.Name,
			Labels: map[string]string{store.ManagedByKey: store.ManagedBy}, Annotations: map[string]string{workloadKey: w.String()},
			OwnerReferences: []metav1.OwnerReference{{APIVersion: apiVersion, Kind: kind, Name: owner.GetName(), UID: owner.GetUID(), Controller: new(true)}},
		}
	}
	if s.lease == nil {
		s.lease = &batchv1.Job{ObjectMeta: ownedBy("v1", "PodTemplate", &template), Spec: batchv1.JobSpec{
			Template: *template.Template.DeepCopy(), Parallelism: new(int32(0)),
			ActiveDeadlineSeconds: new(int64(Lease.Seconds())), TTLSecondsAfterFinished: new(int32(0)),
		}}
		if err := s.Kube.Create(ctx, s.lease); err != nil {
			return err
		}
	}
	pod, own := template.Template, &metav1.LabelSelector{MatchLabels: map[string]string{setKey: s.Name}}
	metav1.SetMetaDataLabel(&pod.ObjectMeta, setKey, s.Name)
	// A pod that cannot run the image, as on a node of another architecture, still keeps its room.
	pod.Spec.RestartPolicy = corev1.RestartPolicyAlways
	standIn(&pod.Spec, model, own)
	return s.Kube.Create(ctx, &appsv1.ReplicaSet{ObjectMeta: ownedBy("batch/v1", "Job", s.lease), Spec: appsv1.ReplicaSetSpec{Replicas: &count, Selector: own, Template: pod}})
}

// wholePod reads past the cache, which holds no placement. A live pod has what admission adds to the template.
func wholePod(ctx context.Context, c client.Reader, w *workload.Workload) (*corev1.Pod, error) {
	var pods corev1.PodList
	if len(w.Pods) > 0 {
		if err := c.List(ctx, &pods, client.InNamespace(w.Namespace), client.MatchingFields{"metadata.name": w.Pods[w.States().Model()].Name}); err != nil {
			return nil, err
		}
	}
	if len(pods.Items) > 0 {
		return &pods.Items[0], nil
	}
	whole := w.Kind.New()
	if err := c.Get(ctx, client.ObjectKeyFromObject(w.Object), whole); err != nil {
		return nil, err
	}
	return &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: w.Namespace}, Spec: *workload.Of(whole).Template}, nil
}
