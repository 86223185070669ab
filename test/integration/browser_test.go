package integration

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"github.com/tidetable/tidetable/internal/cluster/store"
	"github.com/tidetable/tidetable/internal/cluster/workload"
	"github.com/tidetable/tidetable/test/internal/testbed"
)

type pageSeen struct {
	Rows, Charts, Fetched int
	Overflows, Jumped     bool
}

// browse opens a page in Chromium, clicks on it, and runs a script. SCREENSHOTS may name a folder in which to keep a picture of it.
func browse(t *testing.T, path string, clicked chromedp.CSS, script string) pageSeen {
	browser, err := exec.LookPath(cmp.Or(os.Getenv("CHROMIUM"), "chromium"))
	if err != nil {
		t.Skip("there is no chromium on the PATH; install it, or name a browser in CHROMIUM")
	}
	// Among the defaults, the sandbox is off only for root, who cannot have one.
	options := slices.Concat(chromedp.DefaultExecAllocatorOptions[:], []chromedp.ExecAllocatorOption{
		chromedp.ExecPath(browser), chromedp.WindowSize(1280, 1400), chromedp.WSURLReadTimeout(2 * time.Minute),
		chromedp.Flag("disable-component-update", true), chromedp.Flag("disable-quic", true),
	})
	ctx, cancel := context.WithTimeout(t.Context(), 3*time.Minute)
	defer cancel()
	ctx, stopBrowser := chromedp.NewExecAllocator(ctx, options...)
	defer stopBrowser()
	ctx, closeTab := chromedp.NewContext(ctx)
	defer closeTab()
	err = chromedp.Do(ctx, chromedp.Navigate("file://"+path))
	picture, pictureErr := chromedp.Run(ctx, chromedp.CaptureScreenshot())
	clickErr := chromedp.Do(ctx, chromedp.Click(clicked))
	seen, scriptErr := chromedp.Run(ctx, chromedp.Evaluate[pageSeen](script))
	if err := cmp.Or(err, pictureErr, clickErr, scriptErr); err != nil {
		t.Fatal(err)
	}
	if folder := os.Getenv("SCREENSHOTS"); folder != "" {
		if err := os.WriteFile(filepath.Join(folder, filepath.Base(path)+".png"), picture, 0o600); err != nil {
			t.Error(err)
		}
	}
	return seen
}

func TestTheReportsPageInABrowser(t *testing.T) {
	bed := testbed.New(t)
	term, kube := terminal{t, bed}, kubeClientFor(bed, bed.Kubeconfig)
	cores := testbed.Sine(2, 8, oneDay, time.Now())
	web := bed.Deploy(testbed.Spec{Name: "web", Replicas: 12, Settings: brisk(), Model: testbed.Model{CPU: cores}})
	web.Backfill(testbed.History{Span: 9 * oneDay, Every: 30 * time.Second, Replicas: func(at time.Time) int { return int(cores(at)/0.7) + 1 }})
	bed.Configure("prometheus: {scrapeInterval: 30s}")
	planSince(t, bed, time.Now().Add(-6*oneDay), 12*time.Hour)
	original, err := store.GetLedger(t.Context(), kube, web.Ref)
	bed.Must(err)
	for i := range 49 {
		twin := testbed.Spec{Name: fmt.Sprint("a-service-with-a-long-name-", i), Namespace: bed.Namespace, Settings: brisk()}.Deployment()
		twin.Spec.Replicas = new(int32(0))
		bed.Must(kube.Create(t.Context(), twin))
		ledger, err := store.GetLedger(t.Context(), kube, workload.RefOf(twin))
		bed.Must(err)
		ledger.Ledger, ledger.Replaced = original.Ledger, original.Replaced
		_, err = ledger.Save(t.Context(), kube, time.Now())
		bed.Must(err)
	}

	for names, count := range map[string]int{"web": 1, "": 50} {
		path := filepath.Join(t.TempDir(), fmt.Sprint("report-", count, ".html"))
		term.run("report -o json --core-hour-price 0.035 "+names+" --report", path).says()
		got := browse(t, path, "tbody tr:last-child a", `({
			Rows: document.querySelectorAll("tbody tr, tfoot tr").length,
			Charts: [...document.images].filter(image => image.naturalWidth > 0 && image.height > 100).length,
			Fetched: performance.getEntriesByType("resource").length,
			Overflows: [document.documentElement, ...document.querySelectorAll(".scroll")].some(e => e.scrollWidth > e.clientWidth),
			Jumped: document.querySelector(":target").getBoundingClientRect().bottom < innerHeight,
		})`)
		if want := (pageSeen{Rows: count + 1, Charts: count, Jumped: true}); got != want {
			t.Errorf("with %d workloads the page shows %+v, want %+v", count, got, want)
		}
	}
}
