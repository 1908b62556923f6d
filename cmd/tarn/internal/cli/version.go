package cli

import (
	"github.com/spf13/cobra"

	"github.com/tarn-catalog/tarn/catalog/words"
	"github.com/tarn-catalog/tarn/cmd/build"
)

func (a *app) versionCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "version",
		Short:   "Show this program's version",
		Example: "  tarn version --json",
		Args:    checkArgs,
		RunE: func(*cobra.Command, []string) error {
			return show(a, build.Describe(), nil, func(info build.Info) {
				if info.Commit != "" {
					info.Version += ", commit " + words.ShortID(info.Commit)
				}
				a.out.Line("tarn %s, %s, %s", info.Version, info.Go, info.Platform)
			})
		},
	}
}
