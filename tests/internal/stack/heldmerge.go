package stack

import (
	"fmt"

	"github.com/stretchr/testify/require"

	"github.com/tarn-catalog/tarn/catalog/api/client"
)

// GatedServer reaches its database through a gate.
type GatedServer struct {
	*Server
	gate *Gate
}

// Gated starts such a server on the same database and warehouse.
func (s *Server) Gated() GatedServer {
	s.tb.Helper()
	config := s.Config
	var gate *Gate
	gate, config.DatabaseURL = NewDatabaseGate(s.tb, config.DatabaseURL)
	return GatedServer{Start(s.tb, config), gate}
}

// HoldMerge starts a merge through one of the server's clients, and returns when that has stored its files and is
// about to commit. finish lets it go on, and waits for its outcome.
func (s GatedServer) HoldMerge(api *client.Client, source, target string) (finish func() error) {
	s.tb.Helper()
	reached, resume := s.gate.Pause(fmt.Sprintf("Merge %s into %s", source, target))
	s.tb.Cleanup(resume)
	outcome := make(chan error, 1)
	go func() {
		_, err := api.Merge(s.Context(), client.MergeRequest{Source: source, Target: target})
		outcome <- err
	}()
	select {
	case <-reached:
	case err := <-outcome:
		require.FailNow(s.tb, "the merge has ended before its commit", "%v", err)
	}
	return func() error {
		resume()
		return <-outcome
	}
}
