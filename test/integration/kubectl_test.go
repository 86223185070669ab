package integration

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/yaml"

	"github.com/tidetable/tidetable/internal/cli/inspect"
	"github.com/tidetable/tidetable/test/internal/testbed"
)

func TestPluginFollowsKubectlsConventions(t *testing.T) {
	bed := testbed.New(t)
	term, second := terminal{t, bed}, bed.NewNamespace()
	web := bed.Deploy(testbed.Spec{Name: "web", Settings: brisk()})
	bed.Deploy(testbed.Spec{Name: "plain"})
	bed.Deploy(testbed.Spec{Name: "far", Namespace: second, Settings: brisk()})
	publishFlat(t, bed, web, 2, oneDay)
	kubeconfig, err := clientcmd.LoadFromFile(bed.Kubeconfig)
	bed.Must(err)
	kubeconfig.Contexts["elsewhere"] = kubeconfig.Contexts[kubeconfig.CurrentContext].DeepCopy()
	kubeconfig.Contexts["elsewhere"].Namespace = second
	bed.Must(clientcmd.WriteToFile(*kubeconfig, bed.Kubeconfig))

	term.run("status").says("NAME READY REASON TRUSTED ERROR NEXT OVERRIDE web 1/1").omits("plain", "far")
	for _, scope := range []string{"-n " + second, "--context elsewhere"} {
		term.run("status " + scope).says("far 1/1").omits("web")
	}
	for _, name := range []string{"web", "deployment/web", "deployments.apps/web", "deploy web"} {
		term.run("history " + name).says("in force")
	}
	term.run("status --context elsewhere").says("run kubectl tidetable doctor -n " + second + " --context=elsewhere")
	term.run("status plain").says("NotOptedIn")
	term.run("status web absent").ends(1, "web 1/1", `"absent" not found`)
	term.run("show pod/web").ends(1, "is not a workload")
	term.run("show plain").ends(1, "not opted in")
	term.run("status --context nowhere").ends(1, `"nowhere" does not exist`)
	term.run("status -l", "a b").ends(1, "-l a b")
	term.run("stauts").ends(1, "Did you mean this? status")
	term.run("version").says("Version:")
	if none := term.run("status -l team=none").says("No opted-in workloads found in namespace"); none.Stdout != "" {
		t.Errorf("with no result, standard output has %q", none.Stdout)
	}

	type statuses struct{ Items []inspect.Summary }
	var asYAML statuses
	bed.Must(yaml.Unmarshal([]byte(term.run("status -o yaml").says().Stdout), &asYAML))
	for _, got := range []statuses{asYAML, fromJSON[statuses](term.run("status -o json"))} {
		if len(got.Items) != 1 || got.Items[0].Name != "web" || got.Items[0].Schedule == nil || got.Items[0].Schedule.Peak != 2 {
			t.Errorf("the machine form is %+v", got)
		}
	}
	term.run("status -l team=none -o json").says(`"items": []`)
	term.run("status -o wide").says("PLANNED LIVE WINDOW MIN MAX HOLD HPA REVISION")
	term.run("history web -o wide").says("flat the upper bound held")

	// kubectl finds a plugin's completions by a link of this name.
	links := t.TempDir()
	plugin := filepath.Join(filepath.Dir(bed.Command("tidetable").Path), "kubectl-tidetable")
	bed.Must(os.Symlink(plugin, filepath.Join(links, "kubectl_complete-tidetable")))
	for typed, want := range map[string]string{
		"ro":                        "rollback",
		"show ":                     "web",
		"pin deployment/w":          "deployment/web",
		"pause -n " + second + " f": "far",
		"status --context e":        "elsewhere",
		"rollback web --to d":       "default",
	} {
		cmd := bed.Command("kubectl", append([]string{"__complete", "tidetable"}, strings.Split(typed, " ")...)...)
		cmd.Env = append(cmd.Env, "PATH="+links+string(filepath.ListSeparator)+filepath.Dir(plugin))
		if offered := testbed.Run(t, cmd).OK().Stdout; !strings.Contains(offered, want) || strings.Contains(offered, "plain") {
			t.Errorf("a Tab after %q offers %q, want %q", typed, offered, want)
		}
	}
}

func TestPluginServesSomeoneWithRightsInOneNamespace(t *testing.T) {
	bed := testbed.New(t)
	term := terminal{t, bed}
	web := bed.Deploy(testbed.Spec{Name: "web", Settings: brisk(), Model: steadyCPU(0.5)})
	publishFlat(t, bed, web, 2, oneDay)
	startInstall(bed)
	grant := func(role, verbs, resources string) {
		bed.Kubectl("create", "role", role, "--verb="+verbs, "--resource="+resources).OK()
		bed.Kubectl("create", "rolebinding", role, "--role="+role, "--user=on-call").OK()
	}
	grant("look", "get,list", "deployments,configmaps")

	term.await("status --as on-call", "web 2/2 Scheduled")
	term.run("show web --as on-call").says("schedule 2", "not read from here", "forbidden")
	term.run("doctor --as on-call").ends(2, "note planner: the planner's CronJob could not be checked", "ok reach")
	term.run("pause web --as on-call").ends(1, `cannot patch resource "configmaps"`)
	grant("control", "patch", "configmaps")
	term.await("pause web --as on-call --wait 1m", "The applier took it up")
}
