package webhook

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"gomodules.xyz/jsonpatch/v2"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"github.com/tidetable/tidetable/internal/cluster/workload"
	"github.com/tidetable/tidetable/internal/core/decide"
	"github.com/tidetable/tidetable/internal/core/problem"
	"github.com/tidetable/tidetable/internal/core/settings"
	"github.com/tidetable/tidetable/internal/core/tick"
)

// A manifest is the part of one that admission reads. Nothing is marshalled back, so unknown fields are safe.
type manifest struct {
	Metadata struct {
		UID         types.UID         `json:"uid"`
		Annotations map[string]string `json:"annotations"`
	} `json:"metadata"`
	Spec struct {
		Replicas int32           `json:"replicas"`
		Template json.RawMessage `json:"template"`
	} `json:"spec"`
}

// reviewWorkload stamps an opt-in, and keeps an apply from undoing the count.
func (r reviewer) reviewWorkload(ctx context.Context, request admission.Request) (verdict, error) {
	// On create, before stays empty: no settings, and no replicas running.
	var before, after manifest
	after.Spec.Replicas = 1
	if err := json.Unmarshal(request.Object.Raw, &after); err != nil {
		return verdict{}, err
	}
	created := len(request.OldObject.Raw) == 0
	if !created {
		if err := json.Unmarshal(request.OldObject.Raw, &before); err != nil {
			return verdict{}, err
		}
	}
	ref := workload.Ref{Kind: workload.KindOf(request.Kind.Group+"/"+request.Kind.Version, request.Kind.Kind), Namespace: request.Namespace, Name: request.Name}
	if ref.Kind == nil {
		return verdict{}, fmt.Errorf("it does not scale a %s", request.Kind.Kind)
	}
	object := ref.Kind.New()
	if err := json.Unmarshal(request.Object.Raw, object); err != nil {
		return verdict{}, err
	}
	object.SetNamespace(ref.Namespace)
	w := workload.Of(object)
	if _, isPrimary := w.Canary(); isPrimary {
		// Its settings are its canary's, as the applier last read them. A promotion wipes its own.
		status, _ := r.recordOf(ctx, ref, before.Metadata.UID)
		before.Metadata.Annotations = settings.Layer(status.Settings, settings.FromWorkload)
		after.Metadata.Annotations = before.Metadata.Annotations
	}
	running, asked := before.Spec.Replicas, after.Spec.Replicas
	install, traits := r.namespaces.of(ctx, ref.Namespace).Beneath(r.install, nil), w.Traits(r.prometheusIn(ctx, ref.Namespace), running <= 1)
	was := settings.Parse(before.Metadata.Annotations, install).LimitedBy(traits)
	is := settings.Reparse(after.Metadata.Annotations, was.Given, install).LimitedBy(traits)
	var v verdict
	// A stamp would overrule what the Namespace sets later, so its opt-in is left to the applier.
	if active(is) && (!active(was) || !was.Scaled()) && is.SourceOf(settings.KeyEnabled) == settings.FromWorkload {
		v = stamp(is, created, running, asked)
	}
	if active(is) && is.Scaled() && asked > 0 && asked < running {
		v.replicas = max(v.replicas, running)
		v.warnings = append(v.warnings, problem.CountKept.Because(fmt.Sprintf("Tidetable kept %d replicas, not %d", v.replicas, asked)))
	}
	if !created && v.replicas > 0 && r.handsOff(ctx, ref, before.Metadata.UID, active(was) && was.Scaled()) {
		v.replicas, v.warnings = 0, nil
	}
	if active(is) && active(was) && asked > running && r.keepsDown(ctx, ref, before.Metadata.UID, is) {
		v.patches = append(v.patches, jsonpatch.NewOperation("add", "/spec/replicas", running))
		v.warnings = append(v.warnings, problem.CountKept.WithFix(fmt.Sprintf("Tidetable kept %d replicas, not %d, as it is asleep or at a ceiling", running, asked),
			"for more, run "+pinCommand(ref, asked)))
	}
	if !created {
		v.warnings = append(v.warnings, undoWarnings(ref, before, after)...)
	}
	v.warnings = append(v.warnings, slices.DeleteFunc(tick.DiagnoseSettings(is), func(p problem.Problem) bool { return p.Inherited })...)
	return v, nil
}

// prometheusIn returns the Services of the install's Prometheus that are in a namespace.
func (r reviewer) prometheusIn(ctx context.Context, namespace string) []settings.Service {
	services := slices.DeleteFunc(slices.Clone(r.install.Prometheus), func(s settings.Service) bool { return s.Namespace != namespace })
	// One that cannot be read is known by its name.
	services, _ = workload.ReadSelectors(ctx, r.kube, services)
	return services
}

// keepsDown reports whether the applier would at once take away the pods that an apply adds. In doubt it would not.
func (r reviewer) keepsDown(ctx context.Context, ref workload.Ref, uid types.UID, s settings.Settings) bool {
	_, _, capped := s.CeilingAt(time.Now())
	if s.Invalid() || !capped && !s.MayIdle {
		return false
	}
	status, controls := r.recordOf(ctx, ref, uid)
	reason := status.Decision.Reason
	down := reason == decide.Idle || capped && (reason == decide.Asleep || reason == decide.AtCeiling && status.HPA == "")
	return down && !controls.IsPaused() && controls.Pinned() == 0
}

func active(s settings.Settings) bool { return s.Enabled && !s.Observe }

// stamp records and applies the default count of a workload that has just opted in.
func stamp(s settings.Settings, created bool, running, asked int32) verdict {
	var v verdict
	count := max(running, asked)
	s = s.OptedInWith(count)
	// At 0 there is no count worth keeping as a floor.
	if count > 0 && !mentions(s, settings.KeyDefaultReplicas) {
		v.defaultReplicas = s.DefaultReplicas
	}
	replicas := min(max(s.DefaultReplicas, s.MinReplicas), s.MaxReplicas)
	if !created || s.Invalid() {
		replicas = max(replicas, count)
	}
	if asked > 0 && replicas != asked {
		v.replicas = replicas
	}
	return v
}

// mentions reports whether a key is written in any spelling, even with a bad value, which is its author's to mend.
func mentions(s settings.Settings, key string) bool {
	return s.Annotates(key) || slices.ContainsFunc(s.Problems, func(p settings.Problem) bool { return p.Key == key })
}
