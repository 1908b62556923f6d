package config

import (
	"cmp"
	"fmt"
	"io"
	"log/slog"
	"slices"

	"github.com/tarn-catalog/tarn/catalog/requestid"
)

// Log says what the server logs, and how. Empty fields mean text and info.
type Log struct{ LogFormat, LogLevel string }

var logLevels = map[string]slog.Level{
	"debug": slog.LevelDebug, "info": slog.LevelInfo, "warn": slog.LevelWarn, "error": slog.LevelError,
}

func (l *Log) settings() []setting {
	return []setting{
		{name: "log-format", text: &l.LogFormat, usage: "log in `FORMAT`: text or json (default text)"},
		{name: "log-level", text: &l.LogLevel,
			usage: "log from `LEVEL` up: debug, which has every request, info, warn or error (default info)"},
	}
}

func (l *Log) checkLog() error {
	if !slices.Contains([]string{"", "text", "json"}, l.LogFormat) {
		return fmt.Errorf("log-format must be text or json, not %q", l.LogFormat)
	}
	if _, known := logLevels[cmp.Or(l.LogLevel, "info")]; !known {
		return fmt.Errorf("log-level must be debug, info, warn or error, not %q", l.LogLevel)
	}
	return nil
}

// Logger returns a log that writes to w.
func (l *Log) Logger(w io.Writer) *slog.Logger {
	options := &slog.HandlerOptions{Level: logLevels[l.LogLevel]}
	if l.LogFormat == "json" {
		return slog.New(requestid.Logging(slog.NewJSONHandler(w, options)))
	}
	return slog.New(requestid.Logging(slog.NewTextHandler(w, options)))
}
