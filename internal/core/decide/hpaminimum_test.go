package decide

import (
	"testing"
	"time"
)

func TestWhoseMinimumItIs(t *testing.T) {
	// The owner's is 2. Tidetable set 5, and at nine 7.
	saved := SavedMinimum{Original: 2, Applied: 5, Manifest: new(int32(2))}.Moved(nine, 7)
	by := func(manager string, serverSide bool, after time.Duration) []MinimumWrite {
		return []MinimumWrite{{Manager: manager, ServerSide: serverSide, At: nine.Add(after)}}
	}
	for name, c := range map[string]struct {
		minimum, manifest int32
		writes            []MinimumWrite
		owners            bool
	}{
		"untouched":                            {7, 2, nil, false},
		"an echo of the live value":            {7, 2, by("argocd-controller", true, time.Hour), false},
		"an echo of the one before":            {5, 2, by("kustomize-controller", true, time.Second), false},
		"that value, too late for an echo":     {5, 2, by("kustomize-controller", true, echoTime+time.Second), true},
		"a value that Tidetable never set":     {4, 2, by("argocd-controller", true, time.Second), true},
		"a person's edit to the one before":    {5, 2, by("kubectl-edit", false, time.Second), true},
		"Helm's apply of the live value":       {7, 2, by("helm", true, time.Second), true},
		"kubectl apply of the live value":      {7, 7, nil, true},
		"a manifest that left minReplicas out": {1, 2, nil, true},
	} {
		if got := saved.IsOwners(c.minimum, c.writes, &c.manifest); got != c.owners {
			t.Errorf("%s: got %t", name, got)
		}
	}
	// The manifest said 7 all along, and the owner had patched the HPA down to 2.
	if saved.Manifest = new(int32(7)); saved.IsOwners(7, nil, saved.Manifest) {
		t.Error("an old manifest overrules the owner's patch")
	}
	if back := saved.Moved(nine, 2); back.Spent(nine.Add(echoTime)) || !back.Spent(nine.Add(echoTime+time.Second)) {
		t.Error("the marks do not last for just as long as an echo may come")
	}
}
