package store

import (
	"context"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tidetable/tidetable/internal/cluster/workload"
	"github.com/tidetable/tidetable/internal/core/problem"
	"github.com/tidetable/tidetable/internal/core/settings"
)

// Caches and ledgers are the planner's alone, and have no owner.
const (
	// Their label differs from a schedule's, so that the applier does not hold them in memory.
	unownedManagedBy = "tidetable-planner"
	writtenKey       = settings.Prefix + "written-at"
	// One is swept once its workload has been gone for this long.
	unownedKept = 7 * 24 * time.Hour
)

// unownedName is no schedule's.
func unownedName(ref workload.Ref, what string) string {
	if ref.Kind == workload.Deployment {
		return fitName("tidetable."+what+".", ref.Name)
	}
	return fitName("tidetable."+ref.Kind.Words[0]+"-"+what+".", ref.Name)
}

// getUnowned returns one that is yet to be created where there is none.
func getUnowned(ctx context.Context, c client.Reader, key client.ObjectKey) (*corev1.ConfigMap, error) {
	object := &corev1.ConfigMap{}
	switch err := c.Get(ctx, key, object); {
	case apierrors.IsNotFound(err):
		object.ObjectMeta = metav1.ObjectMeta{Namespace: key.Namespace, Name: key.Name, Labels: map[string]string{ManagedByKey: unownedManagedBy}}
	case err != nil:
		return nil, fmt.Errorf("read ConfigMap %s: %w", key.Name, err)
	case object.Labels[ManagedByKey] != unownedManagedBy:
		return nil, fmt.Errorf("ConfigMap %s %w; rename it", key.Name, ErrNotOurs)
	}
	return object, nil
}

// saveUnowned returns the size that it wrote.
func saveUnowned(ctx context.Context, writer client.Writer, object *corev1.ConfigMap, now time.Time) (size int, err error) {
	metav1.SetMetaDataAnnotation(&object.ObjectMeta, writtenKey, now.UTC().Format(time.RFC3339))
	if object.ResourceVersion == "" {
		err = writer.Create(ctx, object)
	} else {
		err = writer.Update(ctx, object)
	}
	// An overlapping run has written the same.
	if apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err) {
		return 0, nil
	}
	if err != nil {
		return 0, fmt.Errorf("%w; %s", err, problem.LiftRefusal)
	}
	for _, data := range object.BinaryData {
		size += len(data)
	}
	return size, nil
}

func writtenAt(object metav1.Object) time.Time {
	written, _ := time.Parse(time.RFC3339, object.GetAnnotations()[writtenKey])
	return written
}

// SweepUnowned deletes the caches and ledgers that are not in use, and have not been written for a week.
func SweepUnowned(ctx context.Context, c client.Client, namespace string, inUse map[client.ObjectKey]bool, now time.Time) error {
	caches := &metav1.PartialObjectMetadataList{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "ConfigMapList"}}
	if err := c.List(ctx, caches, client.InNamespace(namespace), client.MatchingLabels{ManagedByKey: unownedManagedBy}); err != nil {
		return fmt.Errorf("list history caches and ledgers: %w", err)
	}
	for i := range caches.Items {
		cache := &caches.Items[i]
		written := writtenAt(cache)
		if inUse[client.ObjectKeyFromObject(cache)] || written.IsZero() || now.Sub(written) < unownedKept {
			continue
		}
		object := &corev1.ConfigMap{ObjectMeta: cache.ObjectMeta}
		if err := c.Delete(ctx, object, client.Preconditions{ResourceVersion: &cache.ResourceVersion}); client.IgnoreNotFound(err) != nil {
			return fmt.Errorf("delete ConfigMap %s/%s: %w", cache.Namespace, cache.Name, err)
		}
	}
	return nil
}
