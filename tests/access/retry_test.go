package access

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tarn-catalog/tarn/tests/internal/stack"
)

func TestTheRetryOfALandedCommitOutlivesItsRights(t *testing.T) {
	l := start(t)
	ann, path := l.as("ann", "write main sales").REST("main"), stack.TablePath("sales.orders")
	landed, other := ann.Load("sales.orders").NextAppend(), ann.Load("sales.orders").NextAppend()
	ann.Do(http.MethodPost, path, landed).OK()
	ann.Drop("sales.orders")

	for status, caller := range map[int]*stack.Client{
		http.StatusForbidden: l.as("reader", "read main sales"), http.StatusUnauthorized: l.WithToken("expired"),
	} {
		retry := func(commit stack.Commit) stack.Reply {
			return caller.Do(http.MethodPost, "/iceberg/v1/"+ann.Prefix+path, commit)
		}
		retry(landed).Fails(http.StatusInternalServerError, "CommitStateUnknownException", "keep its files")
		require.Equal(t, status, retry(other).Status)
	}
}
