package api

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/danielgtaylor/huma/v2"
	"github.com/labstack/echo/v4"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/api/client"
	"github.com/tarn-catalog/tarn/catalog/merge"
	"github.com/tarn-catalog/tarn/catalog/merge/running"
	"github.com/tarn-catalog/tarn/catalog/requestid"
)

var notFound = client.Error{Code: http.StatusNotFound, Type: "not_found"}

var replies = map[catalog.ErrorKind]client.Error{
	catalog.Invalid:         {Code: http.StatusBadRequest, Type: "invalid"},
	catalog.Forbidden:       {Code: http.StatusForbidden, Type: "forbidden"},
	catalog.Unauthenticated: {Code: http.StatusUnauthorized, Type: "unauthenticated"},
	catalog.NoSuchRule:      notFound,
	catalog.UnknownRevision: notFound,
	catalog.NoSuchNamespace: notFound,
	catalog.NoSuchTable:     notFound,
	catalog.NoSuchView:      notFound,
	catalog.NoSuchFunction:  notFound,
	catalog.NoSuchFile:      notFound,
	catalog.NoSuchExport:    notFound,
	catalog.NoSuchMerge:     notFound,
	catalog.Cancelled:       {Code: http.StatusConflict, Type: "cancelled"},
	catalog.AlreadyExists:   {Code: http.StatusConflict, Type: "already_exists"},
	catalog.NotEmpty:        {Code: http.StatusConflict, Type: "conflict"},
	catalog.Conflict:        {Code: http.StatusConflict, Type: "conflict"},
	catalog.CheckFailed:     {Code: http.StatusConflict, Type: "check_failed"},
	catalog.TooLarge:        {Code: http.StatusRequestEntityTooLarge, Type: "too_large"},
	catalog.Internal:        {Code: http.StatusInternalServerError, Type: "internal"},
	catalog.OutcomeUnknown:  {Code: http.StatusInternalServerError, Type: "outcome_unknown"},
	catalog.Overloaded:      {Code: http.StatusServiceUnavailable, Type: "overloaded"},
	catalog.Unavailable:     {Code: http.StatusServiceUnavailable, Type: "unavailable"},
}

func translate(err error, r *http.Request) client.Error {
	if unrouted, ok := errors.AsType[*echo.HTTPError](err); ok {
		message := fmt.Sprintf("%s %.300s is not part of this API: see %s", r.Method, r.URL.Path, descriptionPath)
		reply := replies[catalog.Invalid]
		if unrouted.Code == notFound.Code {
			reply = notFound
		}
		return client.Error{Code: unrouted.Code, Type: reply.Type, Message: message}
	}
	return replyTo(err)
}

func replyTo(err error) client.Error {
	if repeated, ok := errors.AsType[running.Repeated](err); ok {
		return repeated.Reply
	}
	reply := replies[catalog.KindOf(err)]
	reply.Message = err.Error()
	if conflicts, ok := errors.AsType[merge.Conflicts](err); ok {
		for _, conflict := range conflicts {
			reply.Conflicts = append(reply.Conflicts, client.Conflict{
				Entry: presentEntry(conflict.Kind, conflict.Name), Reason: conflict.Reason, Hint: conflict.Hint,
				Rows: conflict.Rows,
			})
		}
	}
	if failed, ok := errors.AsType[catalog.ChecksFailed](err); ok {
		reply.Checks = presentCheckRun(failed.Run)
	}
	return reply
}

// failure is the body of every error.
type failure struct {
	Reply client.Error `json:"error"`
}

func (f *failure) Error() string  { return f.Reply.Message }
func (f *failure) GetStatus() int { return f.Reply.Code }

// Huma takes the shape and the words of its own refusals from these.
func init() {
	huma.NewError = func(int, string, ...error) huma.StatusError { return &failure{} }
	huma.NewErrorWithContext = func(c huma.Context, status int, message string, causes ...error) huma.StatusError {
		return requestIn(c.Context()).fail(errUnbound(c.Operation(), status, message, causes))
	}
}

// errUnbound says why Huma cannot bind a request.
func errUnbound(operation *huma.Operation, status int, message string, causes []error) error {
	if status == http.StatusRequestEntityTooLarge {
		limit := operation.MaxBodyBytes - 1
		return catalog.Errorf(catalog.TooLarge, "the request's body is over the limit of %d bytes", limit)
	}
	detail, ok := errors.AsType[*huma.ErrorDetail](errors.Join(causes...))
	if !ok {
		return catalog.Invalidf("invalid request: %w", errors.Join(errors.New(message), errors.Join(causes...)))
	}
	in, name, _ := strings.Cut(detail.Location, ".")
	switch parameter := parameterOf(operation, in, name); {
	case parameter == nil:
		return catalog.Invalidf("invalid request: %s", detail.Message)
	case detail.Value == "":
		return fmt.Errorf("%w (%s)", errMissing(name), cmp.Or(parameter.Description, "it is required"))
	default:
		return catalog.Invalidf("invalid %s %.80q: %s", name, fmt.Sprint(detail.Value), ruleOf(parameter, detail))
	}
}

// ruleOf says what a parameter takes.
func ruleOf(parameter *huma.Param, refusal *huma.ErrorDetail) string {
	switch schema := parameter.Schema; {
	case schema.Type == huma.TypeBoolean:
		return "it must be true or false"
	case schema.Enum != nil:
		return "it must be " + strings.ReplaceAll(strings.Trim(fmt.Sprint(schema.Enum), "[]"), " ", " or ")
	case parameter.In == "path":
		return "it must be its number"
	case schema.Maximum != nil:
		return fmt.Sprintf("it must be from %v to %v", *cmp.Or(schema.Minimum, new(1.0)), *schema.Maximum)
	case schema.Minimum != nil:
		return "it must be a positive number"
	}
	return strings.TrimPrefix(refusal.Message, "invalid value: ")
}

func (d *door) fail(c echo.Context, err error) *failure {
	reply := translate(err, c.Request())
	if reply.Code >= http.StatusInternalServerError {
		d.log.ErrorContext(c.Request().Context(), "API request failed",
			"method", c.Request().Method, "path", c.Request().RequestURI, "error", err)
		reply.Message += requestid.Suffix(c.Request().Context())
	}
	if catalog.KindOf(err) == catalog.Overloaded {
		c.Response().Header().Set(echo.HeaderRetryAfter, "1")
	}
	if reply.Code == http.StatusUnauthorized {
		c.Response().Header().Set(echo.HeaderWWWAuthenticate, "Bearer")
	}
	return &failure{reply}
}

func (d *door) renderError(err error, c echo.Context) {
	if !c.Response().Committed {
		failed := d.fail(c, err)
		_ = c.JSON(failed.GetStatus(), failed) // the client has gone
	}
}

func (d *door) recovered(c echo.Context, err error, stack []byte) error {
	d.log.ErrorContext(c.Request().Context(), "API request panicked", "error", err, "stack", string(stack))
	return catalog.Errorf(catalog.Internal, "internal error: %w", err)
}
