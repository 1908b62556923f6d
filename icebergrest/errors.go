package icebergrest

import (
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/labstack/echo/v4"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/requestid"
)

// protocolError is the spec's ErrorModel. Clients choose an exception by its code and type.
type protocolError struct {
	Message string `json:"message"`
	Type    string `json:"type"`
	Code    int    `json:"code"`
}

func (e *protocolError) Error() string { return e.Message }

var protocolErrors = map[catalog.ErrorKind]protocolError{
	catalog.Invalid:         {Code: http.StatusBadRequest, Type: "BadRequestException"},
	catalog.Unauthenticated: {Code: http.StatusUnauthorized, Type: "NotAuthorizedException"},
	catalog.CheckFailed:     {Code: http.StatusBadRequest, Type: "BadRequestException"},
	catalog.Forbidden:       {Code: http.StatusForbidden, Type: "ForbiddenException"},
	catalog.UnknownRevision: {Code: http.StatusNotFound, Type: "NotFoundException"},
	catalog.NoSuchFile:      {Code: http.StatusNotFound, Type: "NotFoundException"},
	catalog.NoSuchNamespace: {Code: http.StatusNotFound, Type: "NoSuchNamespaceException"},
	catalog.NoSuchTable:     {Code: http.StatusNotFound, Type: "NoSuchTableException"},
	catalog.NoSuchView:      {Code: http.StatusNotFound, Type: "NoSuchViewException"},
	catalog.AlreadyExists:   {Code: http.StatusConflict, Type: "AlreadyExistsException"},
	catalog.NotEmpty:        {Code: http.StatusConflict, Type: "NamespaceNotEmptyException"},
	catalog.Conflict:        {Code: http.StatusConflict, Type: "CommitFailedException"},
	catalog.TooLarge:        {Code: http.StatusRequestEntityTooLarge, Type: "BadRequestException"},
	catalog.Internal:        {Code: http.StatusInternalServerError, Type: "InternalServerError"},
	catalog.OutcomeUnknown:  {Code: http.StatusInternalServerError, Type: "CommitStateUnknownException"},
	catalog.Overloaded:      {Code: http.StatusServiceUnavailable, Type: "SlowDownException"},
	catalog.Unavailable:     {Code: http.StatusServiceUnavailable, Type: "ServiceUnavailableException"},
}

func translate(err error, r *http.Request) protocolError {
	if known, ok := errors.AsType[*protocolError](err); ok {
		return *known
	}
	if unrouted, ok := errors.AsType[*echo.HTTPError](err); ok {
		message := fmt.Sprintf("%s %.300s is not an endpoint of this catalog", r.Method, r.RequestURI)
		return protocolError{Code: unrouted.Code, Type: "UnsupportedOperationException", Message: message}
	}
	reply := protocolErrors[catalog.KindOf(err)]
	reply.Message = err.Error()
	// Java raises this fault as an illegal argument where it finds it itself, and its callers expect the
	// same of a server.
	if strings.HasPrefix(reply.Message, "Invalid view version:") {
		reply.Type = "IllegalArgumentException"
	}
	return reply
}

func (d *door) renderError(err error, c echo.Context) {
	if c.Response().Committed {
		return
	}
	r := c.Request()
	reply := translate(err, r)
	if reply.Code >= http.StatusInternalServerError {
		d.Logger.ErrorContext(r.Context(), "Iceberg request failed",
			"method", r.Method, "path", r.RequestURI, "error", err)
		reply.Message += requestid.Suffix(r.Context())
	}
	// Retry-After tells Java that even a commit is safe to send again, so only overload gets it.
	if catalog.KindOf(err) == catalog.Overloaded {
		c.Response().Header().Set(echo.HeaderRetryAfter, "1")
	}
	if reply.Code == http.StatusUnauthorized {
		c.Response().Header().Set(echo.HeaderWWWAuthenticate, "Bearer")
	}
	_ = c.JSON(reply.Code, map[string]protocolError{"error": reply}) // the client has gone
}

func (d *door) recovered(c echo.Context, err error, stack []byte) error {
	d.Logger.ErrorContext(c.Request().Context(), "Iceberg request panicked", "error", err, "stack", string(stack))
	return catalog.Errorf(catalog.Internal, "internal error: %w", err)
}
