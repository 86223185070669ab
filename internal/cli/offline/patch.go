package offline

import (
	"fmt"
	"io"
	"slices"
	"strings"

	autoscalingv2 "k8s.io/api/autoscaling/v2"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"github.com/tidetable/tidetable/internal/cli/term"
	"github.com/tidetable/tidetable/internal/cluster/workload"
	"github.com/tidetable/tidetable/internal/core/requests"
)

// A patch is a strategic merge patch, which names its target so that Kustomize can take it too.
type patch struct {
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
	Metadata   struct {
		Namespace   string            `json:"namespace"`
		Name        string            `json:"name"`
		Annotations map[string]string `json:"annotations,omitempty"`
	} `json:"metadata"`
	Spec patchSpec `json:"spec,omitzero"`

	// target is as kubectl patch takes it, with its flags.
	target string
	// comment goes above it.
	comment string
}

type patchSpec struct {
	Template struct {
		// Spec holds containers and initContainers.
		Spec map[string][]corev1.Container `json:"spec"`
	} `json:"template,omitzero"`
	Metrics []autoscalingv2.MetricSpec `json:"metrics,omitempty"`
}

func patchOf(ref workload.Ref) patch {
	p := patch{APIVersion: ref.Kind.GroupVersion().String(), Kind: ref.Kind.Kind, target: fmt.Sprintf("-n %s %s/%s", ref.Namespace, ref.Kind.Words[0], ref.Name)}
	p.Metadata.Namespace, p.Metadata.Name = ref.Namespace, ref.Name
	return p
}

// sizesIn returns the spec that gives a template its advised requests. It also names the containers that the template lacks.
func sizesIn(template *corev1.PodSpec, advice []requests.Advice, guaranteed bool) (spec patchSpec, absent []string) {
	for _, a := range advice {
		_, path := workload.ContainerOf(template, a.Container)
		switch {
		case a.Advised == 0 || a.Advised == workload.RequestOf(template, a.Container, a.Resource):
			continue
		case path == "":
			absent = append(absent, a.Container)
			continue
		case spec.Template.Spec == nil:
			spec.Template.Spec = map[string][]corev1.Container{}
		}
		key := strings.Split(path, "/")[2]
		list := spec.Template.Spec[key]
		if len(list) == 0 || list[len(list)-1].Name != a.Container {
			list = append(list, corev1.Container{Name: a.Container})
		}
		workload.SetRequest(&list[len(list)-1], a.Resource, a.Advised, guaranteed)
		spec.Template.Spec[key] = list
	}
	return spec, slices.Compact(absent)
}

func writePatches(env term.Env, patches []patch) error {
	if len(patches) == 0 {
		term.Warn(env, "there is nothing to change; run it without -o patch to see why")
	}
	var documents []string
	for _, p := range patches {
		text, err := yaml.Marshal(p)
		if err != nil {
			return err
		}
		documents = append(documents, p.comment+string(text))
	}
	_, err := io.WriteString(env.Out, strings.Join(documents, "---\n"))
	return err
}
