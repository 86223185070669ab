package kube

import (
	"context"

	"github.com/tidetable/tidetable/internal/cli/inspect"
	"github.com/tidetable/tidetable/internal/cluster/workload"
	"github.com/tidetable/tidetable/internal/core/score"
)

// Room is what the nodes and quotas leave to some subjects. What could not be read is not checked, and has its error.
type Room struct {
	Nodes               workload.Nodes
	Quotas              workload.Quotas
	NodesErr, QuotasErr error
	// Claims are by subject.
	Claims []score.Claim
}

// Room reads it for subjects that have their pods.
func (in *Inspector) Room(ctx context.Context, subjects []*inspect.Subject) *Room {
	r, workloads := &Room{}, workloadsOf(subjects)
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
func (r *Room) Fit(counts []int32) []score.Shortage {
	return score.Fit(r.Claims, counts, r.Nodes.Rooms, r.Quotas.Rooms)
}
