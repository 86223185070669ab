// Package store keeps schedules, their revisions, the applier's status, cached history and ledgers in ConfigMaps.
// Each field has one writer, who patches only that field, and only if the ConfigMap is as it was read.
package store

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tidetable/tidetable/internal/cluster/workload"
)

// Every schedule's ConfigMap has this label.
const (
	ManagedByKey = "app.kubernetes.io/managed-by"
	ManagedBy    = "tidetable"
)

const (
	textKey      = "schedule.txt"
	scheduleKey  = "schedule.json"
	statusKey    = "status.json"
	weekKey      = "week.json"
	rivalKey     = "rival.txt"
	revisionsKey = "revisions.json.gz"
)

// ErrNotOurs marks a namesake of one of Tidetable's ConfigMaps, which is never touched.
var ErrNotOurs = errors.New("belongs to something else")

// Name returns the name of a workload's schedule. No kind's names can be another's, as a Deployment's have no dot there.
func Name(ref workload.Ref) string {
	if ref.Kind == workload.Deployment {
		return fitName("tidetable-", ref.Name)
	}
	return fitName("tidetable."+ref.Kind.Words[0]+".", ref.Name)
}

// fitName ends a name that would be too long with a hash of the whole.
func fitName(prefix, own string) string {
	name := prefix + own
	if len(name) <= validation.DNS1123SubdomainMaxLength {
		return name
	}
	sum := sha256.Sum256([]byte(own))
	return fmt.Sprintf("%s-%x", strings.TrimRight(name[:validation.DNS1123SubdomainMaxLength-17], ".-"), sum[:8])
}

// A Record is a workload's schedule ConfigMap.
type Record struct {
	Object *corev1.ConfigMap
}

// Same reports whether two records are one version of one ConfigMap.
func (r Record) Same(other Record) bool {
	return r.Object != nil && other.Object != nil && r.Object.UID == other.Object.UID && r.Object.ResourceVersion == other.Object.ResourceVersion
}

func (r Record) data(key string) string {
	if r.Object == nil {
		return ""
	}
	return r.Object.Data[key]
}

// Get reads a workload's record. The error is NotFound where there is none, and ErrNotOurs for a namesake.
func Get(ctx context.Context, c client.Reader, owner client.Object) (Record, error) {
	object := &corev1.ConfigMap{}
	if err := c.Get(ctx, client.ObjectKey{Namespace: owner.GetNamespace(), Name: Name(workload.RefOf(owner))}, object); err != nil {
		return Record{}, err
	}
	return Of(object, owner)
}

// Of returns a ConfigMap as a workload's record, or ErrNotOurs. An owner with no UID is known by its name alone.
func Of(object *corev1.ConfigMap, owner client.Object) (Record, error) {
	if object.Labels[ManagedByKey] != ManagedBy {
		return Record{}, fmt.Errorf("ConfigMap %s %w, so no schedule can be kept; rename it, or if it is Tidetable's label it %s=%s",
			object.Name, ErrNotOurs, ManagedByKey, ManagedBy)
	}
	if owners := object.OwnerReferences; len(owners) > 0 && owners[0].UID != cmp.Or(owner.GetUID(), owners[0].UID) {
		return Record{}, fmt.Errorf("ConfigMap %s %w, an earlier %s %s; delete it if it is not collected within a minute",
			object.Name, ErrNotOurs, owners[0].Kind, owners[0].Name)
	}
	return Record{object}, nil
}

// Ensure reads a workload's record, or creates it with the annotations. It adopts one that was orphaned.
func Ensure(ctx context.Context, reader client.Reader, writer client.Writer, owner client.Object, annotations map[string]string) (Record, error) {
	kind := workload.RefOf(owner).Kind
	owners := []metav1.OwnerReference{{APIVersion: kind.GroupVersion().String(), Kind: kind.Kind, Name: owner.GetName(), UID: owner.GetUID()}}
	record, err := Get(ctx, reader, owner)
	if apierrors.IsNotFound(err) {
		record.Object = &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{
			Namespace: owner.GetNamespace(), Name: Name(workload.RefOf(owner)), OwnerReferences: owners,
			Labels: map[string]string{ManagedByKey: ManagedBy}, Annotations: annotations,
		}}
		if err = writer.Create(ctx, record.Object); apierrors.IsAlreadyExists(err) {
			return Get(ctx, reader, owner)
		}
	}
	if err == nil && len(record.Object.OwnerReferences) == 0 {
		err = record.patch(ctx, writer, func(object *corev1.ConfigMap) { object.OwnerReferences = owners })
	}
	return record, err
}

// SetControls writes control annotations. An empty value removes one.
func (r *Record) SetControls(ctx context.Context, c client.Writer, values map[string]string) error {
	return r.patch(ctx, c, func(object *corev1.ConfigMap) {
		for key, value := range values {
			delete(object.Annotations, key)
			if value != "" {
				metav1.SetMetaDataAnnotation(&object.ObjectMeta, key, value)
			}
		}
	})
}

func (r *Record) patch(ctx context.Context, c client.Writer, change func(*corev1.ConfigMap)) error {
	changed := r.Object.DeepCopy()
	if changed.Data == nil {
		changed.Data = map[string]string{}
	}
	change(changed)
	if err := c.Patch(ctx, changed, client.MergeFromWithOptions(r.Object, client.MergeFromWithOptimisticLock{})); err != nil {
		return fmt.Errorf("write ConfigMap %s: %w", r.Object.Name, err)
	}
	r.Object = changed
	return nil
}
