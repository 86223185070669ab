package offline

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/tidetable/tidetable/internal/cluster/workload"
	"github.com/tidetable/tidetable/internal/core/settings"
	"github.com/tidetable/tidetable/internal/shell"
)

// addPatches turns a plan into patches and, where no tool would undo them, into commands.
func (p *proposal) addPatches(w *workload.Workload, observing bool, inSameCluster func(command string) string) (err error) {
	var commands, wayBack []string
	change := func(to patch, back patchSpec) {
		command := func(spec patchSpec) string {
			text, failure := json.Marshal(map[string]patchSpec{"spec": spec})
			err = errors.Join(err, failure)
			return "kubectl patch " + to.target + " -p " + shell.Quote(string(text))
		}
		commands, wayBack = append(commands, command(to.Spec)), append(wayBack, command(back))
	}

	own := patchOf(w.Ref)
	own.Metadata.Annotations = map[string]string{}
	set := append([]string{settings.KeyEnabled + "=true"}, p.Set...)
	if observing {
		set = append(set, "mode=active")
	}
	annotate := "kubectl annotate --overwrite " + own.target
	commands, wayBack = []string{annotate}, []string{annotate}
	for _, pair := range set {
		_, value, _ := strings.Cut(pair, "=")
		key, back := settings.Prefix+settings.KeyOfPair(pair), "-"
		if was, ok := w.Object.GetAnnotations()[key]; ok {
			back = "=" + was
		}
		own.Metadata.Annotations[key] = value
		commands[0], wayBack[0] = commands[0]+" "+shell.Quote(key+"="+value), wayBack[0]+" "+shell.Quote(key+back)
	}
	own.Spec, _ = sizesIn(w.Template, p.Requests, p.guaranteed)
	if own.Spec.Template.Spec != nil {
		var back patchSpec
		back.Template.Spec = map[string][]corev1.Container{}
		for key, containers := range own.Spec.Template.Spec {
			for _, c := range containers {
				was, _ := workload.ContainerOf(w.Template, c.Name)
				back.Template.Spec[key] = append(back.Template.Spec[key], corev1.Container{Name: c.Name, Resources: was.Resources})
			}
		}
		change(own, back)
	}
	if w.Kind.Group != "apps" {
		own.target += " --type merge"
	}
	p.patches, p.Deployer = []patch{own}, workload.Deployer(w.Object)

	if hpa := w.HPAs.First(); p.HPATarget > 0 {
		target := patch{APIVersion: "autoscaling/v2", Kind: "HorizontalPodAutoscaler", target: fmt.Sprintf("-n %s hpa/%s", hpa.Namespace, hpa.Name)}
		target.Metadata.Namespace, target.Metadata.Name, target.Spec.Metrics = hpa.Namespace, hpa.Name, hpa.MetricsAt(p.HPATarget)
		if hpa.Annotations[workload.OriginalTargetKey] == "" {
			was, annotate := fmt.Sprintf("%.0f%%", 100*hpa.CPUShare()), "kubectl annotate "+target.target+" "+workload.OriginalTargetKey
			target.Metadata.Annotations = map[string]string{workload.OriginalTargetKey: was}
			commands, wayBack = append(commands, annotate+"="+was), append(wayBack, annotate+"-")
		}
		change(target, patchSpec{Metrics: hpa.Spec.Metrics})
		p.patches, p.Deployer = append(p.patches, target), cmp.Or(p.Deployer, workload.Deployer(hpa))
	}
	for i, one := range p.patches {
		p.patches[i].comment = "# " + inSameCluster("kubectl patch "+one.target+" --patch-file FILE") + "\n"
		if p.Deployer != "" {
			p.patches[i].comment = "# " + p.Deployer + " owns it, so make this change in its source.\n"
		}
	}
	if p.Deployer == "" {
		// The scaler comes first, and goes last.
		slices.Reverse(wayBack)
		for i := range commands {
			p.Commands, p.WayBack = append(p.Commands, inSameCluster(commands[i])), append(p.WayBack, inSameCluster(wayBack[i]))
		}
	}
	return err
}
