package cli

import (
	"cmp"
	"errors"

	"github.com/spf13/cobra"
)

// A dryRunFlag takes kubectl's values.
type dryRunFlag string

const (
	dryRunNone   dryRunFlag = ""
	dryRunClient dryRunFlag = "client"
	dryRunServer dryRunFlag = "server"
)

func (f *dryRunFlag) register(cmd *cobra.Command) {
	cmd.Flags().Var(f, "dry-run", "change nothing: none, client or server")
	cmd.Flags().Lookup("dry-run").NoOptDefVal = string(dryRunClient)
	completeFlag(cmd, "dry-run", "none", string(dryRunClient), string(dryRunServer))
}

// Set implements pflag.Value.
func (f *dryRunFlag) Set(value string) error {
	parsed, ok := map[string]dryRunFlag{
		"none": dryRunNone, "false": dryRunNone, "client": dryRunClient, "true": dryRunClient, "server": dryRunServer,
	}[value]
	if !ok {
		return errors.New("write none, client or server")
	}
	*f = parsed
	return nil
}

func (f *dryRunFlag) String() string { return cmp.Or(string(*f), "none") }

// Type implements pflag.Value.
func (f *dryRunFlag) Type() string { return "string" }

func (f *dryRunFlag) suffix() string {
	return map[dryRunFlag]string{dryRunClient: " (dry run)", dryRunServer: " (server dry run)"}[*f]
}
