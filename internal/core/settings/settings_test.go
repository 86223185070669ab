package settings

import (
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"
)

func parse(pairs ...string) Settings {
	values := map[string]string{}
	for _, pair := range pairs {
		key, value, _ := strings.Cut(pair, "=")
		values[key] = value
	}
	return Parse(prefixed(values), Install{Queries: []string{"rps"}, PlannerPeriod: 15 * time.Minute})
}

func TestOptingInNeedsNothingElse(t *testing.T) {
	got := parse("enabled=true")
	got.Given, got.Set, got.text, got.install, got.leastDefault = nil, nil, nil, Install{}, 0
	want := Settings{
		Enabled: true, DefaultReplicas: 1, MinReplicas: 1, MinIsDefault: true, MaxReplicas: 100, Targets: []Target{{Name: CPU, Share: 0.7}},
		TimeToStart: Auto, ScaleDownDelay: 5 * time.Minute, Tolerance: 0.1, Coverage: 0.95, ServiceLevel: 0.999, MaxUtilization: 0.9,
		ScaleUpLimit: Limit{4, 1, 15 * time.Second}, ScaleDownLimit: Limit{0, 1, 15 * time.Second},
		History: 28 * 24 * time.Hour, Horizon: 48 * time.Hour, Model: "auto", Zone: time.UTC,
	}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got  %+v\nwant %+v", got, want)
	}
}

func TestKeysMatchWhateverTheirCaseAndHyphens(t *testing.T) {
	s := parse("defaultReplicas=7", "Application_Time-toStart= 90s ", "confidence=0.2", "targets=CPU=500m, memory=80%, rps=100")
	targets := []Target{{Name: CPU, Amount: 0.5}, {Name: Memory, Share: 0.8}, {Name: "rps", Amount: 100}}
	if len(s.Problems) > 0 || s.DefaultReplicas != 7 || s.TimeToStart != 90*time.Second || s.Confidence != 0.2 || !reflect.DeepEqual(s.Targets, targets) {
		t.Errorf("got %+v", s)
	}
}

func TestAProblemNamesTheKeyAndTheFix(t *testing.T) {
	for _, c := range []struct {
		pairs, want string
		invalid     bool
	}{
		{"enabled=yes", "enabled: \"yes\" is not a choice; write true or false", true},
		{"min-replicas=0", "min-replicas: 0 needs a named query", true},
		{"min-replicas=9 max-replicas=3", "max-replicas: 3 is below min-replicas, 9", true},
		{"targets=cpu=70", "missing unit", true},
		{"targets=cpu=1e999999999", "not an amount", true},
		{"targets=queue=5", `no measure "queue"; use one of cpu, memory, network-in, network-out, rps`, true},
		{"targets=rps=50%", "give an amount per replica", true},
		{"tolerance=NaN%", "from 0% to 50%", true},
		{"tolerance=", "it is empty", true},
		{"step=1s history=10y", "history: 10y is past the limit; write a duration from 1m to 90d", true},
		{"step=1s history=28d", "the limit is 130000", true},
		{"step=7s", "divide a day", true},
		{"scale-up-limit=4", "has no period", true},
		{"time-zone=Local", "IANA", true},
		{"train-evaluate-period=CRON_TZ=UTC", "five fields", true},
		{"windows=" + strings.Repeat("x", 5000), "limit of 4096 bytes", true},
		{"maxReplicas=3 max-replicas=4", "two spellings", true},
		{"max-replica=3", "did you mean max-replicas?", false},
		{"time-to-start=3m", "did you mean application-time-to-start?", false},
		{"paused=true", "annotate the ConfigMap", false},
		{"tolerance.sale=5%", "did you mean tolerance?", false},
		{"windows.sale=soon", "windows.sale: in \"soon\"", true},
		{"train-evaluate-period=1m", "runs only every 15m", false},
		{"train-evaluate-period=@weekly", "would expire", false},
	} {
		s := parse(strings.Fields(c.pairs)...)
		if len(s.Problems) != 1 || !strings.Contains(s.Problems[0].String(), c.want) || s.Invalid() != c.invalid {
			t.Errorf("%.60s: got %v, invalid %t; want %q, invalid %t", c.pairs, s.Problems, s.Invalid(), c.want, c.invalid)
		}
	}
}

func TestABadValueGivesWayToTheLastValidOneAndThenTheDefault(t *testing.T) {
	install := Install{Defaults: map[string]string{"tolerance": "20%"}}
	annotations := prefixed(map[string]string{"enabled": "ture", "tolerance": "x", "min-replicas": "50", "max-replicas": "9"})
	s := Reparse(annotations, map[string]string{"enabled": "true", "min-replicas": "2", "max-replicas": "9"}, install)
	if !s.Enabled || s.Tolerance != 0.2 || s.MinReplicas != 2 || s.MaxReplicas != 9 || len(s.Problems) != 3 {
		t.Errorf("got %+v", s)
	}
	if again := Reparse(annotations, s.Given, install); !reflect.DeepEqual(again.Given, s.Given) {
		t.Errorf("a second reading moved from %v to %v", s.Given, again.Given)
	}
}

func TestTheDefaultAndTheMaximumFollowTheCountAtOptIn(t *testing.T) {
	install := Install{Defaults: map[string]string{"defaultReplicas": "3"}}
	for _, c := range []struct {
		annotations        map[string]string
		at, floor, ceiling int32
	}{
		{nil, 1, 3, 100},
		{nil, 40, 40, 160},
		{map[string]string{"default-replicas": "2"}, 40, 2, 160},
		{map[string]string{"max-replicas": "50"}, 40, 40, 50},
	} {
		if s := Parse(prefixed(c.annotations), install).OptedInWith(c.at); s.DefaultReplicas != c.floor || s.MaxReplicas != c.ceiling {
			t.Errorf("%v at %d: got %d and %d, want %d and %d", c.annotations, c.at, s.DefaultReplicas, s.MaxReplicas, c.floor, c.ceiling)
		}
	}
}

func TestDue(t *testing.T) {
	last := time.Date(2026, time.March, 2, 9, 0, 20, 0, time.UTC)
	for _, c := range []struct {
		period string
		after  time.Duration
		want   bool
	}{
		{"", time.Second, true},
		{"1h", 45 * time.Minute, false},
		{"1h", time.Hour - 15*time.Second, true},
		{"0 */6 * * *", 2 * time.Hour, false},
		{"0 */6 * * *", 3 * time.Hour, true},
	} {
		if got := parse(keyPeriod+"="+c.period).Period.Due(last, last.Add(c.after)); got != c.want {
			t.Errorf("%q after %s: got %t", c.period, c.after, got)
		}
	}
}

func TestSetRefusesWhatAnAnnotationOnlyWarnsOf(t *testing.T) {
	for pair, want := range map[string]string{"horizn=1h": "did you mean horizon", "horizon": "key=value", "step=fast": "not a duration"} {
		if _, err := FromPairs([]string{pair}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", pair, err, want)
		}
	}
}

func FuzzParse(f *testing.F) {
	for i, key := range table {
		f.Add(uint8(i), key.initial, uint8(i+1), "daily 08:00 for 1h, x2")
		f.Add(uint8(i), "CRON_TZ=UTC", uint8(i+2), "1s")
	}
	f.Fuzz(func(t *testing.T, i uint8, first string, j uint8, second string) {
		values := map[string]string{table[int(i)%len(table)].name: first}
		values[table[int(j)%len(table)].name] = second
		s := Parse(prefixed(values), Install{})
		if s.MinReplicas < 1 || s.MaxReplicas < s.MinReplicas || s.DefaultReplicas < 1 || len(s.Targets) == 0 || s.Zone == nil ||
			s.Step > 0 && s.History/s.Step > maxHistorySteps || !(s.Tolerance >= 0) {
			t.Fatalf("unusable settings: %+v", s)
		}
		if again := Parse(prefixed(s.Given), Install{}); again.Invalid() || again.Hash() != s.Hash() {
			t.Fatalf("the valid values %v read back as %v", s.Given, again.Problems)
		}
	})
}

func TestANewKeyChangesNoHash(t *testing.T) {
	annotations := map[string]string{Prefix + "enabled": "true", Prefix + "coverage": "90%"}
	before, known := Parse(annotations, Install{}).Hash(), table
	t.Cleanup(func() { table = known })
	accept := func(*Settings, string) error { return nil }
	table = slices.Insert(slices.Clone(table), 1, key{name: "later", initial: "1", set: accept}, key{name: "unset", set: accept})
	if after := Parse(annotations, Install{}).Hash(); after != before {
		t.Errorf("the hash went from %s to %s", before, after)
	}
}
