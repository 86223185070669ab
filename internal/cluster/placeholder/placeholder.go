// Package placeholder runs low-priority pods that make a node autoscaler act before the real pods are asked for.
// They run in the install's namespace, so they take nothing from a tenant's quota.
package placeholder

import (
	"context"
	"fmt"
	"hash/crc32"
	"math"
	"strings"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tidetable/tidetable/internal/cluster/store"
	"github.com/tidetable/tidetable/internal/cluster/workload"
)

// Lease is how long placeholders outlive an applier. They are a Job's pods, since its deadline ends Pending ones too.
const Lease = 10 * time.Minute

// workloadKey says on a Job whose placeholders it has.
const workloadKey = "tidetable.io/room-for"

// A Pool is an install's placeholders.
type Pool struct {
	Kube     client.Client
	Uncached client.Reader
	// Template names the PodTemplate that they are made from. It owns them, so they go with the install.
	Namespace, Template string
}

// A Set is one workload's placeholders.
type Set struct {
	Pool
	Name string
	// job is nil while there are none.
	job *batchv1.Job
}

// Get reads a workload's set.
func (p Pool) Get(ctx context.Context, ref workload.Ref) (*Set, error) {
	stem := strings.ReplaceAll(ref.Namespace+"-"+ref.Name, ".", "-")
	s := &Set{Pool: p, Name: fmt.Sprintf("room-%.40s-%08x", stem, crc32.ChecksumIEEE([]byte(ref.String())))}
	job := &batchv1.Job{}
	err := p.Kube.Get(ctx, client.ObjectKey{Namespace: p.Namespace, Name: s.Name}, job)
	if err == nil {
		s.job = job
	}
	return s, client.IgnoreNotFound(err)
}

// Exists is false while there is no Job.
func (s *Set) Exists() bool { return s.job != nil }

// Made counts those that exist.
func (s *Set) Made() int32 {
	if s.job == nil {
		return 0
	}
	return s.job.Status.Active
}

// Holding counts those that run on a node.
func (s *Set) Holding() int32 {
	if s.job == nil {
		return 0
	}
	return ptr.Deref(s.job.Status.Ready, 0)
}

// Resize asks for a count. Only a rise that is still to come renews the lease.
func (s *Set) Resize(ctx context.Context, w *workload.Workload, now time.Time, count int32, renew bool) error {
	// A Job waits for minutes before it replaces pods that were preempted.
	if count == 0 || s.job != nil && s.job.Status.Failed > 0 && s.Made() < count && renew {
		if err := s.Delete(ctx); err != nil || count == 0 {
			return err
		}
	}
	if s.job == nil {
		return s.create(ctx, w, count)
	}
	age, deadline := now.Sub(s.job.CreationTimestamp.Time), time.Duration(ptr.Deref(s.job.Spec.ActiveDeadlineSeconds, 0))*time.Second
	if renew && deadline-age < Lease/2 {
		deadline = age + Lease
	} else if count == ptr.Deref(s.job.Spec.Parallelism, 0) {
		return nil
	}
	patch := fmt.Appendf(nil, `{"spec": {"parallelism": %d, "activeDeadlineSeconds": %.0f}}`, count, deadline.Seconds())
	return client.IgnoreNotFound(s.Kube.Patch(ctx, s.job.DeepCopy(), client.RawPatch(types.MergePatchType, patch)))
}

// Delete removes them all.
func (s *Set) Delete(ctx context.Context) error {
	job := s.job
	s.job = nil
	if job == nil {
		return nil
	}
	return client.IgnoreNotFound(s.Kube.Delete(ctx, job, client.PropagationPolicy(metav1.DeletePropagationBackground)))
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
	standIn(&template.Template.Spec, model, s.Name)
	return client.IgnoreAlreadyExists(s.Kube.Create(ctx, &batchv1.Job{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: s.Namespace, Name: s.Name,
			Labels: map[string]string{store.ManagedByKey: store.ManagedBy}, Annotations: map[string]string{workloadKey: w.String()},
			OwnerReferences: []metav1.OwnerReference{{APIVersion: "v1", Kind: "PodTemplate", Name: template.Name, UID: template.UID}},
		},
		Spec: batchv1.JobSpec{
			Template: template.Template, Parallelism: &count, BackoffLimit: new(int32(math.MaxInt32)),
			ActiveDeadlineSeconds: new(int64(Lease.Seconds())), TTLSecondsAfterFinished: new(int32(0)),
		},
	}))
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
