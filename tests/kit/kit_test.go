//go:build kit

package kit

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestCompatibilityKit(t *testing.T) {
	documented, err := os.ReadFile("../../docs/compatibility.md")
	require.NoError(t, err)
	temp := t.TempDir()
	server := serve(t, temp, "/tmp") // the kit has locations under /tmp written into it
	server.Branch("team/kit", "main")
	proxy := record(t, server)

	for branch, other := range map[string]string{"main": "team/kit", "team/kit": "main"} {
		t.Run(branch, func(t *testing.T) {
			before, otherBefore := server.Head(branch), server.Head(other)
			output, err := java(t, temp, "RunKit", proxy.URL+"/iceberg", branch).Output()
			require.NoError(t, err)
			counts := map[string]int{}
			for line := range strings.Lines(string(output)) {
				outcome, rest, _ := strings.Cut(strings.TrimSuffix(line, "\n"), "\t")
				name, reason, _ := strings.Cut(rest, "\t")
				counts[outcome]++
				switch outcome {
				case "passed":
				case "skipped":
					// AssertJ puts the kit's own words in brackets.
					reason, _, _ = strings.Cut(reason[strings.Index(reason, "[")+1:], "]")
					if row := fmt.Sprintf("| `%s` | %s |", name, reason); !strings.Contains(string(documented), row) {
						t.Errorf("docs/compatibility.md lacks this skip: %s", row)
					}
				default:
					t.Error(line)
				}
			}
			row := fmt.Sprintf("| `%s` | %d | 0 | %d |", branch, counts["passed"], counts["skipped"])
			require.True(t, strings.Contains(string(documented), row), "docs/compatibility.md lacks these counts: %s", row)
			require.NotEqual(t, before.ID, server.Head(branch).ID)
			require.Equal(t, otherBefore.ID, server.Head(other).ID)
		})
	}

	callWhatTheKitDoesNot(proxy.REST("main"))
	checkReplies(t, proxy)
}
