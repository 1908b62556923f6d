package metastore

import (
	"errors"

	"github.com/apache/thrift/lib/go/thrift"
)

// ExceptionType is the name of an exception's class.
type ExceptionType string

// The exceptions that methods declare.
const (
	Meta             ExceptionType = "MetaException"
	AlreadyExists    ExceptionType = "AlreadyExistsException"
	InvalidInput     ExceptionType = "InvalidInputException"
	InvalidObject    ExceptionType = "InvalidObjectException"
	InvalidOperation ExceptionType = "InvalidOperationException"
	NoSuchLock       ExceptionType = "NoSuchLockException"
	NoSuchObject     ExceptionType = "NoSuchObjectException"
	NoSuchTxn        ExceptionType = "NoSuchTxnException"
	TxnAborted       ExceptionType = "TxnAbortedException"
	TxnOpen          ExceptionType = "TxnOpenException"
	UnknownDB        ExceptionType = "UnknownDBException"
	UnknownTable     ExceptionType = "UnknownTableException"
)

// The errors of Thrift itself, which any method can end with.
const (
	UnknownMethod ExceptionType = "TApplicationException (unknown method)"
	ProtocolError ExceptionType = "TApplicationException (protocol error)"
	InternalError ExceptionType = "TApplicationException"
)

// Exception is what a call throws.
type Exception struct {
	Type    ExceptionType
	Message string `thrift:"1,required"`
}

func (e *Exception) Error() string { return string(e.Type) + ": " + e.Message }

// Thrown returns the type of the exception that an error is, or "".
func Thrown(err error) ExceptionType {
	if thrown, ok := errors.AsType[*Exception](err); ok {
		return thrown.Type
	}
	return ""
}

var applicationCodes = map[ExceptionType]int32{
	UnknownMethod: thrift.UNKNOWN_METHOD, ProtocolError: thrift.PROTOCOL_ERROR,
}

func applicationCode(exception ExceptionType) int32 {
	if code, ok := applicationCodes[exception]; ok {
		return code
	}
	return thrift.INTERNAL_ERROR
}

func applicationType(code int32) ExceptionType {
	for exception, known := range applicationCodes {
		if known == code {
			return exception
		}
	}
	return InternalError
}
