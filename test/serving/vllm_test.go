//go:build e2e

package serving

import (
	"flag"
	"fmt"
	"testing"
	"time"

	"github.com/tidetable/tidetable/test/internal/load"
	"github.com/tidetable/tidetable/test/internal/realcluster"
)

var simulatorImage = flag.String("simulator-image", "ghcr.io/llm-d/llm-d-inference-sim:v0.10.2", "the image of llm-d-inference-sim")

// A pod answers four requests at once, in a second each. Without a dummy tokenizer it would ask the internet about the model.
const modelServer = `
apiVersion: apps/v1
kind: Deployment
metadata: {name: model}
spec:
  selector: {matchLabels: {app: model}}
  template:
    metadata: {labels: {app: model}, annotations: {prometheus.io/scrape: 'true', prometheus.io/port: '8080'}}
    spec:
      containers:
        - name: vllm
          image: %s
          args: [--model=test, --force-dummy-tokenizer, --port=8080, --max-num-seqs=4, --time-to-first-token=1s, --startup-duration=20s]
          resources: {requests: {cpu: 5m}}
          readinessProbe: {httpGet: {path: /health/ready, port: 8080}, periodSeconds: 1}
          lifecycle: {preStop: {sleep: {seconds: 10}}}
          %s
---
apiVersion: v1
kind: Service
metadata: {name: model}
spec: {selector: {app: model}, ports: [{port: 8080}]}
`

func TestAModelServerIsScaledOnItsVLLMMetrics(t *testing.T) {
	t.Parallel()
	c := realcluster.Connect(t)
	c.Apply(fmt.Sprintf(modelServer, *simulatorImage, realcluster.Restricted))
	c.Kubectl("rollout", "status", "deployment/model", "--timeout=3m")
	c.Install("trainEvaluatePeriod=1m")
	send := func(rate float64, length time.Duration) realcluster.Load {
		return c.StartLoad("model", load.Wave{Shape: load.Square, Low: rate, High: rate, Period: time.Hour}, length,
			"-path=v1/completions", `-body={"model": "test", "prompt": "When is high tide?", "max_tokens": 8}`)
	}
	watch := c.Watch("model", load.Wave{})
	// One pod is a little short, so that it shows what it can do.
	base := send(4.5, 40*time.Minute)
	watch.Between(time.Now(), time.Now().Add(6*time.Minute))
	c.Kubectl("annotate", "deployment/model", "tidetable.io/enabled=true", "tidetable.io/targets=vllm-jobs=auto", "tidetable.io/backlog=vllm-queue within 5s",
		"tidetable.io/seasonalities=60s", "tidetable.io/scale-down-delay=1m", "tidetable.io/max-replicas=12")

	settles := func(loads []realcluster.Load, least, most int32) {
		to := time.Now().Add(8 * time.Minute)
		from := to.Add(-2 * time.Minute)
		for _, s := range watch.Between(from, to) {
			if s.Replicas < least || s.Replicas > most {
				t.Fatalf("it has %d replicas at %s, want %d to %d", s.Replicas, s.At.Format(time.TimeOnly), least, most)
			}
		}
		for _, l := range loads {
			if answered, failed := load.Count(l.Between(from, to)); answered == 0 || failed > answered/100 {
				t.Errorf("%d requests were answered, and %d failed", answered, failed)
			}
		}
		realcluster.Note(fmt.Sprintf("RESULT %d replicas, of which each does %.2f requests a second", watch.Now().Replicas, watch.Now().Plan.Targets[0].Request))
	}
	settles([]realcluster.Load{base}, 2, 2)
	settles([]realcluster.Load{base, send(9, 9*time.Minute)}, 4, 6)
	settles([]realcluster.Load{base}, 2, 3)
}
