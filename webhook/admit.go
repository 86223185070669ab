package webhook

import (
	"context"
	"fmt"
	"strconv"
	"strings"
	"time"
	"unicode"

	"gomodules.xyz/jsonpatch/v2"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"github.com/tidetable/tidetable/internal/cluster/store"
	"github.com/tidetable/tidetable/internal/cluster/workload"
	"github.com/tidetable/tidetable/internal/core/decide"
	"github.com/tidetable/tidetable/internal/core/problem"
	"github.com/tidetable/tidetable/internal/core/settings"
	"github.com/tidetable/tidetable/internal/core/settings/control"
	"github.com/tidetable/tidetable/internal/core/tick"
)

// readPatience is within the shortest timeout that a webhook can have.
const readPatience = 800 * time.Millisecond

// A verdict is what to change in a workload, and what to tell its author. Zero counts change nothing.
type verdict struct {
	replicas, defaultReplicas int32
	patches                   []jsonpatch.Operation
	warnings                  problem.List
}

// failOpen turns a review into a handler that admits every request, unchanged where the review fails.
func failOpen(review func(context.Context, admission.Request) (verdict, error)) admission.HandlerFunc {
	unchanged := func(cause error) admission.Response {
		return verdict{warnings: problem.List{problem.NotReviewed.Because("Tidetable left this workload as it is: " + cause.Error())}}.response()
	}
	return func(ctx context.Context, request admission.Request) (response admission.Response) {
		// The library would answer a panic with a denial, which no failure policy overrides.
		defer func() {
			if cause := recover(); cause != nil {
				response = unchanged(fmt.Errorf("panic: %v", cause))
			}
		}()
		v, err := review(ctx, request)
		if err != nil {
			return unchanged(err)
		}
		return v.response()
	}
}

type reviewer struct {
	install    settings.Install
	kube       client.Reader
	namespaces *namespaces
}

func (r reviewer) review(ctx context.Context, request admission.Request) (verdict, error) {
	ctx, cancel := context.WithTimeout(ctx, readPatience)
	defer cancel()
	switch request.Kind.Kind {
	case "HorizontalPodAutoscaler":
		return r.reviewHPA(ctx, request)
	case "Scale":
		return r.reviewScale(ctx, request)
	case "Pod":
		return r.reviewPod(ctx, request)
	}
	return r.reviewWorkload(ctx, request)
}

// handsOff reports whether a workload is paused, released or another's to scale. In doubt it is none of these, since keeping pods is the safer mistake.
func (r reviewer) handsOff(ctx context.Context, ref workload.Ref, uid types.UID, wasActive bool) bool {
	status, controls := r.recordOf(ctx, ref, uid)
	reason := status.Decision.Reason
	return controls.IsPaused() || reason.ScalesAnother() || reason == decide.LeftToKEDA || wasActive && (reason == decide.HandedBack || reason == decide.LeftOut)
}

// recordOf is empty where there is none to be read.
func (r reviewer) recordOf(ctx context.Context, ref workload.Ref, uid types.UID) (tick.Status, control.Controls) {
	owner := ref.Kind.New()
	owner.SetNamespace(ref.Namespace)
	owner.SetName(ref.Name)
	owner.SetUID(uid)
	record, err := store.Get(ctx, r.kube, owner)
	if err != nil {
		return tick.Status{}, control.Controls{}
	}
	status, _ := record.Status()
	return status, control.Resolve(time.Now(), record.Object.Annotations, status.Controls, record.Revisions)
}

// pinCommand is how to keep a count that Tidetable would lower.
func pinCommand(ref workload.Ref, count int32) string {
	return fmt.Sprintf("kubectl tidetable pin -n %s %s %d --at-least --for 2h", ref.Namespace, ref.Arg(), count)
}

func (v verdict) response() admission.Response {
	response := admission.Allowed("")
	response.Patches = v.patches
	if v.defaultReplicas > 0 {
		path := "/metadata/annotations/" + strings.ReplaceAll(settings.Prefix+settings.KeyDefaultReplicas, "/", "~1")
		response.Patches = append(response.Patches, jsonpatch.NewOperation("add", path, strconv.Itoa(int(v.defaultReplicas))))
	}
	if v.replicas > 0 {
		response.Patches = append(response.Patches, jsonpatch.NewOperation("add", "/spec/replicas", v.replicas))
	}
	for _, warning := range v.warnings {
		// A warning travels in a header, and is dropped whole if it holds a control character.
		response.Warnings = append(response.Warnings, string(warning.Code)+": "+strings.Join(strings.FieldsFunc(warning.Message, unicode.IsControl), " "))
	}
	return response
}
