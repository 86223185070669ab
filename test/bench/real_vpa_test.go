//go:build neighbours

package main

import (
	"flag"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/tidetable/tidetable/test/internal/testbed"
)

var containers = flag.String("containers", "", "a folder of history files with cpu and memory, to use beside the made-up jobs")

func TestMain(m *testing.M) { os.Exit(testbed.Main(m)) }

// madeUpJob has a daily cycle, a trend and noise, each of its own size.
func madeUpJob(seed uint64) (job [2][]float64) {
	random := rand.New(rand.NewPCG(seed, 1))
	size, swing, trend, noise := 4*random.Float64(), random.Float64(), 0.4*random.Float64()-0.2, 0.3*random.Float64()
	for row := range firstScoredDay * rowsADay {
		days := float64(row) / rowsADay
		level := size * math.Exp(swing*math.Sin(2*math.Pi*days)+trend*days+noise*random.NormFloat64())
		job[0], job[1] = append(job[0], level), append(job[1], (1+level)*(1<<28))
	}
	return job
}

func TestRealVPARecommendsWhatItsReimplementationDoes(t *testing.T) {
	bed := testbed.NewAlone(t)
	bed.InstallCRDs("-f", testbed.Neighbour("vpa.src/deploy/vpa-v1-crd-gen.yaml"))
	var jobs [][2][]float64
	if *containers != "" {
		var err error
		jobs, err = readJobs(*containers)
		bed.Must(err)
	}
	for seed := range uint64(10) {
		jobs = append(jobs, madeUpJob(seed))
	}
	for i := range jobs {
		name := fmt.Sprint("job-", i)
		bed.Deploy(testbed.Spec{Name: name})
		bed.Apply(fmt.Sprintf(`{apiVersion: autoscaling.k8s.io/v1, kind: VerticalPodAutoscaler, metadata: {name: %s},
  spec: {targetRef: {apiVersion: apps/v1, kind: Deployment, name: %[1]s}, updatePolicy: {updateMode: "Off"}}}`, name)).OK()
	}
	// The recommender counts its steps back from its start, so for a minute from here they are the rows.
	end := time.Now().Truncate(time.Second)
	start := end.Add(-firstScoredDay * rowsADay * rowStep)
	row := func(at time.Time) int { return int((at.Sub(start) - 1) / rowStep) }
	for i, job := range jobs {
		name := fmt.Sprint("job-", i)
		labels := map[string]string{"job": "past", "namespace": bed.Namespace, "pod": name, "container": "app", "pod_label_app": testbed.Spec{Name: name}.Deployment().Spec.Template.Labels["app"]}
		var seconds float64
		bed.WriteSeries("past_cpu_seconds_total", labels, start.Add(time.Minute), end, time.Minute, func(at time.Time) float64 { seconds += 60 * job[0][row(at)]; return seconds })
		bed.WriteSeries("past_memory_bytes", labels, start.Add(rowStep), end, rowStep, func(at time.Time) float64 { return job[1][row(at)] })
	}
	bed.StartProgram(testbed.Neighbour("vpa-recommender"), "", nil, "--kubeconfig="+bed.Kubeconfig, "--address="+testbed.FreeAddress(), "--recommender-interval=2s",
		"--storage=prometheus", "--prometheus-address="+bed.Prometheus.URL, "--prometheus-cadvisor-job-name=past", "--history-resolution=5m",
		"--history-cpu-metric=past_cpu_seconds_total", "--history-memory-metric=past_memory_bytes", "--metric-for-pod-labels=past_memory_bytes[1h]",
		"--container-name-label=container", "--container-pod-name-label=pod", "--pod-name-label=pod", "--pod-namespace-label=namespace")
	bed.Kubectl("wait", "vpa", "--all", "--for=condition=RecommendationProvided", "--timeout=2m").OK()

	var worst [2]float64
	for i, job := range jobs {
		cpu, memory := vpaTarget(job[0][:firstScoredDay*rowsADay], job[1][:firstScoredDay*rowsADay])
		targets := strings.Fields(bed.Kubectl("get", fmt.Sprint("vpa/job-", i), "-o", "jsonpath={..target.cpu} {..target.memory}").OK().Stdout)
		for n, ours := range []float64{cpu, memory} {
			theirs := resource.MustParse(targets[n])
			off := math.Abs(ours - theirs.AsApproximateFloat64())
			worst[n] = max(worst[n], off/ours)
			// The VPA rounds down to a millicore, before its margin and after.
			if off > 0.003+0.001*ours {
				t.Errorf("job %d: the VPA recommends %s, and its re-implementation %g", i, targets[n], ours)
			}
		}
	}
	t.Logf("on %d jobs, CPU differs by at most %.2f%% and memory by %.2f%%", len(jobs), 100*worst[0], 100*worst[1])
}
