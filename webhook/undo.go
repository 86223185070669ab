package webhook

import (
	"bytes"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/tidetable/tidetable/internal/cluster/workload"
	"github.com/tidetable/tidetable/internal/core/problem"
	"github.com/tidetable/tidetable/internal/core/settings"
	"github.com/tidetable/tidetable/internal/shell"
)

// maxCommandBytes leaves room for other warnings: past 4,096 in all, the API server cuts each one short.
const maxCommandBytes = 2048

// undoWarnings tells how to put back settings that changed along with the pod template.
// `kubectl rollout undo` does that unasked, as it restores a Deployment's old annotations too.
func undoWarnings(ref workload.Ref, before, after manifest) problem.List {
	edits := editsBack(before.Metadata.Annotations, after.Metadata.Annotations)
	if ref.Kind != workload.Deployment || len(edits) == 0 || bytes.Equal(before.Spec.Template, after.Spec.Template) {
		return nil
	}
	const cause = "Tidetable's settings changed along with the pod template, as they do in a rollout undo"
	command := fmt.Sprintf("kubectl -n %s annotate deployment %s --overwrite %s", ref.Namespace, ref.Name, strings.Join(edits, " "))
	if len(command) > maxCommandBytes {
		return problem.List{problem.SettingsUndone.Because(cause)}
	}
	return problem.List{problem.SettingsUndone.WithFix(cause, "to put them back, run "+command)}
}

// editsBack returns the arguments with which `kubectl annotate` turns our annotations back to what they were.
func editsBack(before, after map[string]string) []string {
	both := map[string]string{}
	maps.Copy(both, before)
	maps.Copy(both, after)
	var edits []string
	for _, key := range slices.Sorted(maps.Keys(both)) {
		old, had := before[key]
		now, has := after[key]
		switch {
		case !strings.HasPrefix(key, settings.Prefix):
		case !had:
			edits = append(edits, shell.Quote(key+"-"))
		case !has || now != old:
			edits = append(edits, shell.Quote(key+"="+old))
		}
	}
	return edits
}
