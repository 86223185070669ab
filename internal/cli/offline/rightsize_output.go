package offline

import (
	"cmp"
	"encoding/csv"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tidetable/tidetable/internal/cli/money"
	"github.com/tidetable/tidetable/internal/cli/term"
	"github.com/tidetable/tidetable/internal/cluster/workload"
	"github.com/tidetable/tidetable/internal/core/requests"
	"github.com/tidetable/tidetable/internal/core/settings"
	"github.com/tidetable/tidetable/internal/draw/termchart"
	"github.com/tidetable/tidetable/schedule"
)

func (f *rightsizeFlags) print(env term.Env, all recommendations) error {
	switch f.output.Format {
	case "csv":
		return all.writeCSV(env)
	case "patch":
		return all.writePatches(env)
	}
	return term.PrintResult(env.Out, f.output, all, all.text)
}

func (all recommendations) text() string {
	var charts, reasons string
	rows := [][]string{{"Workload", "Container", "Resource", "Today", "Advice", "Days", "Saves a week"}}
	for _, f := range all.Items {
		for i, a := range f.Advice {
			_, saving := f.weekOf(a)
			saves := map[string]string{settings.CPU: money.Amount(saving.CoreHours) + " core-h", settings.Memory: money.Amount(saving.GiBHours) + " GiB-h"}[a.Resource]
			if a.Today == 0 || a.Advised == 0 {
				saves = "-"
			}
			rows = append(rows, []string{f.Name, a.Container, a.Resource, requestCell(a.Resource, a.Today), requestCell(a.Resource, a.Advised), fmt.Sprint(a.Days), saves})
			charts += f.chart(i, a)
		}
		for advice := range slices.Chunk(f.Advice, len(settings.Resources)) {
			reasons += f.why(advice, len(all.Items) > 1)
		}
		if math.Abs(f.Replicas-f.ReplicasToday) >= 0.1 && f.Today.CoreHours > 0 {
			reasons += term.Fill("- ", fmt.Sprintf("%s would then run %.1f pods on average, for %.1f today.", f.Name, f.Replicas, f.ReplicasToday))
		}
	}
	for i := range rows {
		if all.Items[0].workload == nil {
			rows[i] = rows[i][2:]
		} else if len(all.Items) == 1 {
			rows[i] = rows[i][1:]
		}
	}
	return charts + term.Table(rows) + all.Total.sentence() + "\n" + reasons
}

// why gives one container's reasons in one line. A file need not have both resources.
func (f *recommendation) why(advice []requests.Advice, named bool) string {
	var line string
	if named {
		line += " " + f.Name + ","
	}
	if f.workload != nil {
		line += " " + advice[0].Container + ":"
	}
	if advice[0].Reason == advice[1].Reason {
		return term.Fill("- ", line+" "+advice[0].Reason+".")
	}
	for _, a := range advice {
		if f.workload != nil || a.Days > 0 {
			line += fmt.Sprintf(" %s: %s.", map[string]string{settings.CPU: "CPU", settings.Memory: "Memory"}[a.Resource], a.Reason)
		}
	}
	return term.Fill("- ", line)
}

// sentence leaves out a resource that has no request today.
func (total weekly) sentence() string {
	var changes []string
	add := func(saving, today float64, unit string) {
		switch {
		case today == 0:
		case saving < 0:
			changes = append(changes, fmt.Sprintf("adds %s to %s %s", money.Amount(-saving), money.Amount(today), unit))
		default:
			changes = append(changes, fmt.Sprintf("saves %s of %s %s", money.Amount(saving), money.Amount(today), unit))
		}
	}
	add(total.Saving.CoreHours, total.Today.CoreHours, "core-hours")
	add(total.Saving.GiBHours, total.Today.GiBHours, "GiB-hours")
	text := "TOTAL: each week, the advice " + strings.Join(changes, " and ") + "."
	switch saved := total.SavedCost; {
	case len(changes) == 0:
		return ""
	case saved == nil:
	case *saved < 0:
		text += " That costs " + money.Cost(-*saved) + "."
	default:
		text += " That saves " + money.Cost(*saved) + "."
	}
	return term.Fill("", text)
}

func (f *recommendation) subject(a requests.Advice, named bool) string {
	switch {
	case f.workload == nil:
		return a.Resource
	case named:
		return fmt.Sprintf("%s, %s of %s", f.Name, a.Resource, a.Container)
	}
	return a.Resource + " of " + a.Container
}

func requestCell(resource string, amount float64) string {
	if amount == 0 {
		return "-"
	}
	return schedule.FormatRequest(resource, amount)
}

// chart draws one pod's usage against today's request and the advice. A container has a row of advice for each resource.
func (f *recommendation) chart(row int, a requests.Advice) string {
	const columns = 72
	if len(f.charted.Containers) == 0 || a.Advised == 0 {
		return ""
	}
	c := f.charted.Containers[row/len(settings.Resources)]
	h, scale, unit := c.CPU, 1000.0, "millicores"
	if a.Resource == settings.Memory {
		h, scale, unit = c.Memory, 1.0/(1<<20), "MiB"
	}
	for len(h.Points) > 0 && !h.Points[0].Known {
		h = h.From(h.Start.Add(h.Step))
	}
	if len(h.Points) == 0 {
		return ""
	}
	each := (len(h.Points) + columns - 1) / columns
	var used []float64
	for points := range slices.Chunk(h.Points, each) {
		peak := math.NaN()
		for _, p := range points {
			pods := float64(cmp.Or(p.Pods, f.charted.Count.Min))
			if a.Resource == settings.Memory {
				pods = 1
			}
			if own := scale * p.Total / pods; p.Known && !(own <= peak) {
				peak = own
			}
		}
		used = append(used, peak)
	}
	series := []termchart.Series{{Name: "a pod's peaks", Values: used, Mark: '░', Filled: true}}
	if a.Today > 0 {
		series = append(series, termchart.Series{Name: "today", Values: slices.Repeat([]float64{scale * a.Today}, len(used)), Mark: '─'})
	}
	series = append(series, termchart.Series{Name: "advice", Values: slices.Repeat([]float64{scale * a.Advised}, len(used)), Mark: '━'})
	chart := termchart.Chart{From: h.Start.In(f.charted.Settings.Zone), Step: time.Duration(each) * h.Step, Rows: 6, Series: series}
	return fmt.Sprintf("%s, in %s\n%s\n", f.subject(a, false), unit, chart)
}

// writeCSV prints cores and bytes, and says on standard error why a row is missing.
func (all recommendations) writeCSV(env term.Env) error {
	rows, skipped := [][]string{{"workload", "container", "resource", "request"}}, 0
	if all.Items[0].workload == nil {
		skipped = 2
	}
	for _, f := range all.Items {
		for _, a := range f.Advice {
			if a.Advised == 0 {
				term.Warn(env, f.subject(a, true)+": "+a.Reason)
				continue
			}
			rows = append(rows, []string{f.Name, a.Container, a.Resource, strconv.FormatFloat(a.Advised, 'f', -1, 64)})
		}
	}
	for i := range rows {
		rows[i] = rows[i][skipped:]
	}
	return csv.NewWriter(env.Out).WriteAll(rows)
}

func (all recommendations) writePatches(env term.Env) error {
	var patches []patch
	for _, f := range all.Items {
		w := f.workload
		p := patchOf(w.Ref)
		var absent []string
		p.Spec, absent = sizesIn(w.Template, f.Advice, f.Guaranteed)
		for _, name := range absent {
			term.Warn(env, fmt.Sprintf("%s: container %s is not in the template, so set its requests where it is added", f.Name, name))
		}
		switch {
		case p.Spec.Template.Spec == nil:
			continue
		case w.Kind.Scalable != "":
			term.Warn(env, f.Name+": its kind takes no such patch, so run this without -o patch, and copy the values into its manifest")
			continue
		case w.Kind == workload.Rollout:
			term.Warn(env, f.Name+": copy these values into its manifest, as a patch of a Rollout replaces its whole list of containers")
		}
		patches = append(patches, p)
	}
	return writePatches(env, patches)
}
