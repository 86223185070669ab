package applier

import (
	"context"
	"slices"
	"testing"

	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"
)

func TestANamespaceThatIsAnnotatedBetweenTwoFirstReadsCountsAsChanged(t *testing.T) {
	a := newHarness(t, 1).appliers[0]
	var reads int
	a.uncached = interceptor.NewClient(nil, interceptor.Funcs{
		Get: func(ctx context.Context, _ client.WithWatch, key client.ObjectKey, object client.Object, _ ...client.GetOption) (err error) {
			// The first read is overtaken by a second, which still finds no setting.
			object.SetName(key.Name)
			if reads == 0 {
				reads++
				_, err = a.namespace(ctx, key.Name, false)
				object.SetAnnotations(map[string]string{"tidetable.io/enabled": "true"})
			}
			return err
		},
	})
	if _, err := a.namespace(t.Context(), "late", false); err != nil || !slices.Contains(a.namespaces.changed, "late") {
		t.Errorf("the changed namespaces are %q, with the error %v", a.namespaces.changed, err)
	}
}
