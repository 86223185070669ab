package kube

import (
	"context"

	"github.com/tidetable/tidetable/internal/cli/inspect"
	"github.com/tidetable/tidetable/internal/cluster/workload"
	"github.com/tidetable/tidetable/internal/core/score"
)

// Capacity is what the nodes and quotas leave to some subjects. What could not be read is not checked, and has its error.
type Capacity struct {
	Nodes               workload.Nodes
	Quotas              workload.Quotas
	NodesErr, QuotasErr error
	// Claims are by subject.
	Claims []score.Claim
}

// Capacity reads it for subjects that have their pods.
func (in *Inspector) Capacity(ctx context.Context, subjects []*inspect.Subject) *Capacity {
	r, workloads := &Capacity{}, workloadsOf(subjects)
	r.Nodes, r.NodesErr = workload.ReadNodes(ctx, in.Client, workloads)
	r.QuotasErr = in.InScope(workloads, func(namespace string, own []*workload.Workload) error {
		return r.Quotas.Read(ctx, in.Client, namespace, own)
	})
	for _, w := range workloads {
		r.Claims = append(r.Claims, score.Claim{Pod: w.PodTakes(), Running: w.Ready, Nodes: r.Nodes.For(w), Quotas: r.Quotas.For(w)})
	}
	return r
}

// Fit places a count of each subject.
func (r *Capacity) Fit(counts []int32) []score.Shortage {
	return score.Fit(r.Claims, counts, r.Nodes.Capacities, r.Quotas.Capacities)
}
