package access

import (
	"net/http"
	"testing"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"github.com/tarn-catalog/tarn/tests/internal/stack"
)

func TestAnIdempotencyKeyIsItsPrincipalsOwn(t *testing.T) {
	l := start(t)
	ann, main := l.as("ann", "write main sales").REST("main"), l.admin.REST("main")
	send := func(rest *stack.REST, key string) stack.Reply {
		return rest.Do(http.MethodPost, stack.TablePath("hr.pay"), stack.Commit{Updates: []object{stack.SetProperties("k", key)}}, "Idempotency-Key", key)
	}
	key := uuid.NewString()
	first := send(main, key).OK()
	l.forbidden(send(ann, key), "namespace hr")
	require.Equal(t, first.Body, send(main, key).OK().Body)

	key = uuid.NewString()
	l.forbidden(send(ann, key), "namespace hr")
	send(main, key).OK()
}
