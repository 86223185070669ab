package main

import (
	"bytes"
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"
	admissionv1 "k8s.io/api/admission/v1"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tidetable/tidetable/test/internal/testbed"
)

const (
	admissionsPerSecond = 200
	admissions          = 10 * admissionsPerSecond
)

// loadWebhook sends reviews over TLS at an even rate, whether or not the earlier ones have been answered.
func (b *bench) loadWebhook(ctx context.Context) error {
	webhook, err := b.rig.StartComponent(ctx, "webhook")
	if err != nil {
		return err
	}
	defer webhook.Kill()
	var secret corev1.Secret
	if err := b.kube.Get(ctx, client.ObjectKey{Namespace: testbed.RigNamespace, Name: testbed.RigWebhook}, &secret); err != nil {
		return err
	}
	trust := &tls.Config{RootCAs: x509.NewCertPool(), ServerName: testbed.RigWebhook + "." + testbed.RigNamespace + ".svc"}
	trust.RootCAs.AppendCertsFromPEM(secret.Data["ca.crt"])
	caller := &http.Client{Timeout: 2 * time.Minute, Transport: &http.Transport{TLSClientConfig: trust, MaxIdleConnsPerHost: 25}}

	reviews := make([][]byte, min(len(b.deployments), 100))
	for i := range reviews {
		if reviews[i], err = review(b.deployments[i], i%2 == 0); err != nil {
			return err
		}
	}
	var group errgroup.Group
	stolen := stolenSeconds()
	took, began, before := [2][admissions]time.Duration{}, time.Now(), cpuSeconds(webhook)
	for i := range 2 * admissions {
		if err := sleepUntil(ctx, began.Add(time.Duration(i)*time.Second/(2*admissionsPerSecond))); err != nil {
			return err
		}
		// Every other goes to a path with no handler, which shows how much of the time is the machine's.
		path, want := "/deployments", `"patch"`
		if i%2 == 1 {
			path, want = "/nothing", "404"
		}
		group.Go(func() error {
			sent := time.Now()
			reply, err := post(caller, "https://"+b.rig.WebhookAddress+path, reviews[i/2%len(reviews)])
			took[i%2][i/2] = time.Since(sent)
			if !bytes.Contains(reply, []byte(want)) {
				return errors.Join(err, fmt.Errorf("the webhook's answer lacks %s: %s", want, reply))
			}
			return nil
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	spread := func(times []time.Duration) string {
		slices.Sort(times)
		return fmt.Sprintf("%.2f ms at the 99th percentile, %.2f ms at the median", 1000*times[admissions*99/100].Seconds(), 1000*times[admissions/2].Seconds())
	}
	fmt.Printf("webhook at %d a second: %s, %.2f ms of CPU each, %s; with no handler: %s; CPU seconds stolen: %.1f\n",
		admissionsPerSecond, spread(took[0][:]), 1000*(cpuSeconds(webhook)-before)/admissions, memory(webhook), spread(took[1][:]), stolenSeconds()-stolen)
	return nil
}

// review is an apply that resets the count, and may also opt in. Either takes a patch.
func review(d *appsv1.Deployment, optsIn bool) ([]byte, error) {
	before, after := d.DeepCopy(), d.DeepCopy()
	after.Spec.Replicas = new(int32(1))
	if optsIn {
		before.Annotations = nil
	}
	old, oldErr := json.Marshal(before)
	applied, newErr := json.Marshal(after)
	body, err := json.Marshal(admissionv1.AdmissionReview{
		TypeMeta: metav1.TypeMeta{APIVersion: "admission.k8s.io/v1", Kind: "AdmissionReview"},
		Request: &admissionv1.AdmissionRequest{
			UID: d.UID, Namespace: d.Namespace, Name: d.Name, Operation: admissionv1.Update,
			Kind:   metav1.GroupVersionKind{Group: "apps", Version: "v1", Kind: "Deployment"},
			Object: runtime.RawExtension{Raw: applied}, OldObject: runtime.RawExtension{Raw: old},
		},
	})
	return body, errors.Join(oldErr, newErr, err)
}
