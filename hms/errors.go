package hms

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/format/hive"
	"github.com/tarn-catalog/tarn/catalog/requestid"
	"github.com/tarn-catalog/tarn/storage/metastore"
)

type exceptions = []metastore.ExceptionType

// A refusal is thrown as the first of its exceptions that the method declares, and else as a
// MetaException, which Trino retries for a quarter of a minute before its user sees the message.
var (
	refused  = exceptions{metastore.InvalidOperation, metastore.InvalidObject, metastore.InvalidInput}
	missing  = exceptions{metastore.NoSuchObject, metastore.InvalidObject, metastore.InvalidOperation}
	refusals = map[catalog.ErrorKind]exceptions{
		catalog.NoSuchNamespace: append(exceptions{metastore.UnknownDB}, missing...),
		catalog.NoSuchTable:     append(exceptions{metastore.UnknownTable}, missing...),
		catalog.NoSuchView:      {metastore.NoSuchObject, metastore.InvalidOperation},
		catalog.NoSuchFunction:  {metastore.NoSuchObject, metastore.InvalidOperation},
		catalog.NoSuchPart:      {metastore.NoSuchObject, metastore.InvalidOperation},
		catalog.NoSuchLock:      {metastore.NoSuchLock},
		catalog.AlreadyExists:   {metastore.AlreadyExists, metastore.InvalidOperation},
		catalog.NotEmpty:        refused,
		catalog.Invalid:         refused,
		catalog.CheckFailed:     refused,
		catalog.Forbidden:       refused,
		catalog.Conflict:        refused,
		catalog.TooLarge:        refused,
		catalog.NoSuchFile:      refused,
	}
)

func (s *session) exceptionFor(method string, err error) *metastore.Exception {
	kind := catalog.KindOf(err)
	candidates := refusals[kind]
	switch {
	case errors.Is(err, hive.ErrModified):
		candidates = nil
	case kind == catalog.NoSuchNamespace && strings.HasPrefix(method, "create_table"):
		candidates = exceptions{metastore.InvalidObject}
	case kind == catalog.NoSuchNamespace && metastore.Declares(method, metastore.UnknownTable):
		candidates = exceptions{metastore.UnknownTable}
	case !kind.IsRefusal():
		ctx, _ := requestid.With(s.ctx, "") // the protocol carries none
		s.Logger.ErrorContext(ctx, "a Thrift call failed", "method", method, "user", s.user, "error", err)
		err = fmt.Errorf("%w%s", err, requestid.Suffix(ctx))
	}
	thrown := &metastore.Exception{Type: metastore.Meta, Message: strings.ToValidUTF8(err.Error(), "?")}
	isDeclared := func(t metastore.ExceptionType) bool { return metastore.Declares(method, t) }
	if i := slices.IndexFunc(candidates, isDeclared); i >= 0 {
		thrown.Type = candidates[i]
	}
	return thrown
}

var transactional = regexp.MustCompile(`txn|write_?id|compact|dynamic_partitions`)

// unserved starts with the words by which clients know to fall back on an older call.
func unserved(method string) *metastore.Exception {
	reason := "Tarn does not serve this call"
	if transactional.MatchString(method) {
		reason = hive.ErrACID.Error()
	}
	message := fmt.Sprintf("Invalid method name: '%s'. %s", strings.ToValidUTF8(method, "?"), reason)
	return &metastore.Exception{Type: metastore.UnknownMethod, Message: message}
}
