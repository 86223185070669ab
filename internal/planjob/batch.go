package planjob

import "github.com/tidetable/tidetable/internal/cluster/prom"

// A batch of workloads shares its queries for what is new. It is large, since Prometheus matches each query against
// every pod's name. Its histories are unpacked a round at a time, which bounds the planner's memory, whatever the
// fleet and the node.
const (
	batchSize     = 100
	roundSize     = 20
	batchesAtOnce = 4
	// usualPoints is the length of one history with the default settings.
	usualPoints = 28 * 24 * 60
)

// inBatches keeps the order. The last batches are smaller, so that the workers end together.
func inBatches(tasks []*task, workers int) [][]*task {
	return split(tasks, func(left int) int { return min(max(left/(2*workers), roundSize), batchSize) })
}

func inRounds(batch []*task) [][]*task {
	return split(batch, func(int) int { return roundSize })
}

// split makes a part smaller than its size where histories are long, steps fine or targets many.
func split(tasks []*task, sizeFor func(left int) int) (parts [][]*task) {
	for len(tasks) > 0 {
		size, taken, points := sizeFor(len(tasks)), 1, tasks[0].points()
		for ; taken < min(size, len(tasks)); taken++ {
			if points += tasks[taken].points(); points > size*usualPoints {
				break
			}
		}
		parts, tasks = append(parts, tasks[:taken]), tasks[taken:]
	}
	return parts
}

func (t *task) points() int {
	return len(t.queries) * int(t.settings.History/prom.Resolution(t.settings.Step))
}
