package integration

import (
	"encoding/json"
	"errors"
	"flag"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/tidetable/tidetable/internal/cluster/store"
	"github.com/tidetable/tidetable/internal/cluster/workload"
	"github.com/tidetable/tidetable/internal/core/settings/control"
	"github.com/tidetable/tidetable/internal/core/tick"
	"github.com/tidetable/tidetable/schedule"
	"github.com/tidetable/tidetable/test/internal/testbed"
)

// This is not part of -update, since a fixture that follows the code proves nothing.
var recordFormats = flag.String("record-formats", "", "store today's ConfigMaps in testdata/formats under this release's name")

const (
	formatsDir       = "testdata/formats"
	recordedRuns     = 3
	recordedPin      = "12 for 2h"
	recordedRollback = "2"
)

func TestRecordStoredFormats(t *testing.T) {
	if *recordFormats == "" {
		t.Skip("needs -record-formats")
	}
	bed := testbed.New(t)
	web := deployWithPast(bed, "web", 3*oneDay, rippled)
	for run := range recordedRuns {
		planAt(t, bed, time.Now().Add(time.Duration(run+1-recordedRuns)*5*time.Hour))
	}
	putControl(t, bed, web, control.PinKey, recordedPin)
	putControl(t, bed, web, control.RollbackKey, recordedRollback)
	web.Scale(1)
	bed.Configure("prometheus: {scrapeInterval: 1s}")
	bed.StartApplier()
	web.AwaitReplicas(12)
	awaitHold(t, bed, web, "")

	dir := filepath.Join(formatsDir, *recordFormats)
	bed.Must(os.MkdirAll(dir, 0o755))
	ledger, err := bed.Client.CoreV1().ConfigMaps(web.Namespace).Get(t.Context(), store.LedgerName(web.Ref), metav1.GetOptions{})
	bed.Must(err)
	objects := map[string]*corev1.ConfigMap{"schedule.json": recordOf(t, bed, web).Object, "history.json": cacheOf(t, bed, web), "ledger.json": ledger}
	for file, object := range objects {
		object.TypeMeta = metav1.TypeMeta{APIVersion: "v1", Kind: "ConfigMap"}
		object.ObjectMeta = metav1.ObjectMeta{Name: object.Name, Namespace: object.Namespace, Labels: object.Labels, Annotations: object.Annotations}
		text, err := json.MarshalIndent(object, "", "  ")
		bed.Must(errors.Join(err, os.WriteFile(filepath.Join(dir, file), append(text, '\n'), 0o644)))
	}
}

// wantNoFieldUnread fails where a stored field has no place in today's type.
func wantNoFieldUnread[T any](t *testing.T, text string) {
	t.Helper()
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(new(T)); err != nil {
		t.Error(err)
	}
}

func TestEveryReleasesConfigMapsStillOpenWhole(t *testing.T) {
	t.Parallel()
	releases, err := os.ReadDir(formatsDir)
	if err != nil || len(releases) == 0 {
		t.Fatalf("no stored formats: %v", err)
	}
	for _, release := range releases {
		t.Run(release.Name(), func(t *testing.T) {
			bed := testbed.New(t)
			restore := func(file string) (object corev1.ConfigMap, recordedIn string) {
				text, err := os.ReadFile(filepath.Join(formatsDir, release.Name(), file))
				bed.Must(errors.Join(err, json.Unmarshal(text, &object)))
				recordedIn, object.Namespace = object.Namespace, bed.Namespace
				_, err = bed.Client.CoreV1().ConfigMaps(bed.Namespace).Create(t.Context(), &object, metav1.CreateOptions{})
				bed.Must(err)
				return object, recordedIn
			}
			stored, _ := restore("schedule.json")
			_, recordedIn := restore("history.json")
			kube, web := kubeClientFor(bed, bed.Kubeconfig), testbed.Spec{Name: "web", Namespace: bed.Namespace}.Deployment()

			record, err := store.Get(t.Context(), kube, web)
			bed.Must(err)
			wantNoFieldUnread[struct {
				Format int
				schedule.Schedule
			}](t, stored.Data["schedule.json"])
			revisions := record.Revisions()
			if len(revisions) != recordedRuns {
				t.Fatalf("%d revisions open, want %d", len(revisions), recordedRuns)
			}
			for i, s := range revisions {
				// The load peaks at 6 cores, at 0.7 a pod.
				peak, _ := s.Peak(s.Start, s.End())
				if s.Revision != recordedRuns-i || !s.Trusted || s.End().Sub(s.Start) < 2*oneDay || peak < 9 || peak > 10 {
					t.Errorf("revision %d reads as:\n%s", recordedRuns-i, s.Text())
				}
			}

			wantNoFieldUnread[tick.Status](t, stored.Data["status.json"])
			status, _ := record.Status()
			controls := control.Resolve(status.At, stored.Annotations, status.Controls, record.Revisions)
			if !status.Active || status.Decision.Replicas != 12 || controls.Pinned() != 12 ||
				controls.Pin.Until.Sub(controls.Pin.Since).Round(time.Minute) != 2*time.Hour || controls.InForce(revisions[0], record.Revisions).Revision != 2 {
				t.Errorf("the status reads as %+v", status)
			}

			if release.Name() != "0.1" {
				restore("ledger.json")
				ledger, err := store.GetLedger(t.Context(), kube, workload.RefOf(web))
				bed.Must(err)
				if l := ledger.Ledger; l.Until.Sub(l.Since) < 9*time.Hour || len(l.Days) == 0 || l.Days[0].Ours.PodHours == 0 || len(l.Slots) == 0 {
					t.Errorf("the ledger reads as %+v", l)
				}
			}

			// A change of the cache's key would lose every install's history, as surely as one of its format.
			cache, err := store.GetCache(t.Context(), kube, web)
			bed.Must(err)
			samples := cache.History(testbed.CPUIdentity(recordedIn, web.Name)).Load(0)
			if len(samples) < 3*24*60-10 || cache.Written().IsZero() {
				t.Fatalf("%d minutes of history open, written at %s; want 3 days", len(samples), cache.Written())
			}
			for _, sample := range samples[5:] {
				if want := rippled(sample.Time); math.Abs(sample.Value-want) > 0.02*want {
					t.Fatalf("the history has %g at %s, want %g", sample.Value, sample.Time, want)
				}
			}
		})
	}
}
