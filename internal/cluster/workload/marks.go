package workload

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tidetable/tidetable/internal/core/jsonlimit"
	"github.com/tidetable/tidetable/internal/core/settings"
	"github.com/tidetable/tidetable/internal/core/tick"
	"github.com/tidetable/tidetable/schedule"
)

// The marks show on a workload what it is owed. They are no settings, so their prefix differs.
const (
	markPrefix = "applier." + settings.Prefix
	// asleepKey makes a count of 0 Tidetable's, and holds the count to wake with and how early, as in "4 pods, 1m5s ahead".
	asleepKey = markPrefix + "asleep"
	// sizesKey holds the requests that its pods may have in place of the template's.
	sizesKey = markPrefix + "requests"
)

// Marks returns those that can be read.
func (w *Workload) Marks() (marks tick.Marks) {
	annotations := w.Object.GetAnnotations()
	if text := annotations[asleepKey]; text != "" {
		count, ahead, _ := strings.Cut(strings.TrimSuffix(text, " ahead"), " pods, ")
		marks.WakeReplicas, _ = settings.ParseCount(count)
		marks.Lookahead, _ = time.ParseDuration(ahead)
		marks.Lookahead = min(max(marks.Lookahead, 0), settings.MaxTimeToStart)
	}
	if text := annotations[sizesKey]; text != "" && (jsonlimit.Unmarshal([]byte(text), nil, &marks.Sizes) != nil || slices.ContainsFunc(marks.Sizes, unsound)) {
		marks.Sizes = nil
	}
	return marks
}

func unsound(size schedule.Request) bool {
	return !slices.Contains(settings.Resources, size.Resource) || !(size.From > 0 && size.To > 0)
}

func (w *Workload) marked() bool {
	annotations := w.Object.GetAnnotations()
	return annotations[asleepKey] != "" || annotations[sizesKey] != ""
}

// MarkAsleep writes the mark, which fails if the workload has changed since it was read. For zero it removes the mark.
func (w *Workload) MarkAsleep(ctx context.Context, c client.Client, wakeReplicas int32, lookahead time.Duration) error {
	if wakeReplicas == 0 {
		return w.mark(ctx, c, asleepKey, nil, "")
	}
	return w.mark(ctx, c, asleepKey, new(fmt.Sprintf("%d pods, %s ahead", wakeReplicas, lookahead)), w.Object.GetResourceVersion())
}

// MarkSizes writes the mark, or for none removes it.
func (w *Workload) MarkSizes(ctx context.Context, c client.Client, sizes []schedule.Request) error {
	if len(sizes) == 0 {
		return w.mark(ctx, c, sizesKey, nil, "")
	}
	text, err := json.Marshal(sizes)
	if err != nil {
		return err
	}
	return w.mark(ctx, c, sizesKey, new(string(text)), "")
}

func (w *Workload) mark(ctx context.Context, c client.Client, key string, value *string, resourceVersion string) error {
	var patch struct {
		Metadata struct {
			ResourceVersion string             `json:"resourceVersion,omitempty"`
			Annotations     map[string]*string `json:"annotations"`
		} `json:"metadata"`
	}
	patch.Metadata.ResourceVersion, patch.Metadata.Annotations = resourceVersion, map[string]*string{key: value}
	data, err := json.Marshal(patch)
	if err != nil {
		return err
	}
	marked := w.Kind.New()
	marked.SetNamespace(w.Namespace)
	marked.SetName(w.Name)
	// Kubernetes' own kinds take an annotation through their status, so the applier needs no right to change their pods.
	// A custom resource does not, and a person seldom has that right.
	err = c.Status().Patch(ctx, marked, client.RawPatch(types.MergePatchType, data))
	if Unserved(err) || err == nil && marked.GetAnnotations()[key] != ptr.Deref(value, "") {
		err = c.Patch(ctx, marked, client.RawPatch(types.MergePatchType, data))
	}
	if err != nil {
		return fmt.Errorf("write the annotation %s: %w", key, err)
	}
	// Only a write that checked the version has seen no change by others, which a later Scale must not undo.
	if resourceVersion != "" {
		w.Object = marked
	}
	return nil
}
