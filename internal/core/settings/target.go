package settings

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/resource"
)

// The measures that every install has.
const (
	CPU        = "cpu"
	Memory     = "memory"
	NetworkIn  = "network-in"
	NetworkOut = "network-out"
)

var builtIn = []string{CPU, Memory, NetworkIn, NetworkOut}

// IsBuiltIn reports whether a target is measured pod by pod, rather than by a named query.
func IsBuiltIn(target string) bool { return slices.Contains(builtIn, target) }

// standInShare is the share of a replica's capacity that an amount is taken to be, where no request says.
// It also stands in for auto.
const standInShare = 0.7

// A Target is the usage of one measure to aim at. One of Share and Amount is set, except in a named query that is auto and has not been learnt.
type Target struct {
	Name string
	// Share is a fraction of the request.
	Share float64
	// Amount is per replica.
	Amount float64
	// Auto asks the planner to choose the headroom. Share then holds until a forecast is trusted.
	Auto bool
	// Capacity is what a pod can do, where that is given by hand beside a backlog.
	Capacity float64
}

// Size returns the usage to aim at per replica, and the capacity that the upper bound must fit in.
// request is zero where there is none. A target above the request says that pods may burst that far.
func (t Target) Size(request float64) (amount, capacity float64) {
	amount = t.Amount + t.Share*request
	if request == 0 {
		return amount, amount / standInShare
	}
	return amount, max(request, amount)
}

// quantityForm keeps exponents short, as the library would work 1e999999999 out in full.
var quantityForm = regexp.MustCompile(`^[\d.]{1,20}([a-zA-Z]{0,2}|[eE][+-]?\d{1,2})$`)

func parseTargets(text string) ([]Target, error) {
	const most = 5
	var targets []Target
	for part := range strings.SplitSeq(text, ",") {
		target, err := parseTarget(strings.TrimSpace(part))
		if err != nil {
			return nil, err
		}
		if slices.ContainsFunc(targets, func(t Target) bool { return t.Name == target.Name }) {
			return nil, fmt.Errorf("%s is given twice; keep one", target.Name)
		}
		if target.Auto && slices.ContainsFunc(targets, func(t Target) bool { return t.Auto }) {
			return nil, fmt.Errorf("only one target can be auto; give %s an amount", target.Name)
		}
		if targets = append(targets, target); len(targets) > most {
			return nil, fmt.Errorf("it has more than the limit of %d targets; remove some", most)
		}
	}
	return targets, nil
}

func parseTarget(text string) (Target, error) {
	name, value, ok := strings.Cut(text, "=")
	if !ok {
		return Target{}, fmt.Errorf("%q is not a target; write such as cpu=70%% or memory=400Mi", text)
	}
	name, value = strings.ToLower(strings.TrimSpace(name)), strings.TrimSpace(value)
	if strings.EqualFold(value, "auto") {
		switch {
		case name == CPU:
			return Target{Name: name, Share: standInShare, Auto: true}, nil
		case IsBuiltIn(name):
			return Target{}, fmt.Errorf("only cpu or a named query can be auto; give %s a share or an amount", name)
		}
		return Target{Name: name, Auto: true}, nil
	}
	if strings.HasSuffix(value, "%") {
		if name != CPU && name != Memory {
			return Target{}, fmt.Errorf("%q has no request to take a share of; give an amount per replica", name)
		}
		share, err := parsePercent(value, 1, 1000)
		return Target{Name: name, Share: share}, err
	}
	bad := fmt.Errorf("%q is not an amount above 0; write such as 70%%, 500m, 400Mi or 100", value)
	if !quantityForm.MatchString(value) {
		return Target{}, bad
	}
	quantity, err := resource.ParseQuantity(value)
	if err != nil || quantity.Sign() <= 0 {
		return Target{}, bad
	}
	amount := quantity.AsApproximateFloat64()
	// cpu=70 would be 70 cores a replica, and memory=80 would be 80 bytes.
	bare := strings.Trim(value, "0123456789.") == ""
	if name == CPU && bare && amount >= 20 || name == Memory && amount < 1<<20 {
		return Target{}, fmt.Errorf("%s=%s looks like a missing unit; write such as 70%%, cpu=500m or memory=400Mi", name, value)
	}
	return Target{Name: name, Amount: amount}, nil
}

// TargetsLayer writes targets and their container as settings. It leaves out what no annotation could hold.
func TargetsLayer(targets []Target, container string) map[string]string {
	var texts []string
	for _, t := range targets {
		text := fmt.Sprintf("%s=%.6g%%", t.Name, 100*t.Share)
		if t.Share == 0 && t.Name == CPU {
			text = fmt.Sprintf("%s=%.0fm", t.Name, 1000*t.Amount)
		} else if t.Share == 0 {
			text = t.Name + "=" + resource.NewQuantity(int64(t.Amount), resource.BinarySI).String()
		}
		if _, err := parseTargets(strings.Join(append(texts, text), ",")); err == nil {
			texts = append(texts, text)
		}
	}
	if len(texts) == 0 {
		return nil
	}
	layer := map[string]string{keyTargets: strings.Join(texts, ",")}
	if container != "" {
		layer[keyContainer] = container
	}
	return layer
}

// ShareOf returns the share of a resource's request that is aimed at, or zero if the count does not go by that.
func (s Settings) ShareOf(resource string) float64 {
	for _, target := range s.Targets {
		if target.Name == resource {
			return target.Share
		}
	}
	return 0
}
