package term

import (
	"cmp"
	"errors"

	"github.com/spf13/cobra"
)

// A DryRunFlag takes kubectl's values.
type DryRunFlag string

// The values.
const (
	DryRunNone   DryRunFlag = ""
	DryRunClient DryRunFlag = "client"
	DryRunServer DryRunFlag = "server"
)

// Register adds --dry-run.
func (f *DryRunFlag) Register(cmd *cobra.Command) {
	cmd.Flags().Var(f, "dry-run", "change nothing: none, client or server")
	cmd.Flags().Lookup("dry-run").NoOptDefVal = string(DryRunClient)
	CompleteFlag(cmd, "dry-run", "none", string(DryRunClient), string(DryRunServer))
}

// Set implements pflag.Value.
func (f *DryRunFlag) Set(value string) error {
	parsed, ok := map[string]DryRunFlag{
		"none": DryRunNone, "false": DryRunNone, "client": DryRunClient, "true": DryRunClient, "server": DryRunServer,
	}[value]
	if !ok {
		return errors.New("write none, client or server")
	}
	*f = parsed
	return nil
}

func (f *DryRunFlag) String() string { return cmp.Or(string(*f), "none") }

// Type implements pflag.Value.
func (f *DryRunFlag) Type() string { return "string" }

// Suffix ends a line of output, as kubectl's does.
func (f *DryRunFlag) Suffix() string {
	return map[DryRunFlag]string{DryRunClient: " (dry run)", DryRunServer: " (server dry run)"}[*f]
}
