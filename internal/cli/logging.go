package cli

import (
	"os"

	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"
)

// logFlags are the command-line options of the logger.
type logFlags struct {
	LogLevel  zapcore.Level `default:"info" env:"TAILRACE_LOG_LEVEL" help:"debug, info, warn or error."`
	LogFormat string        `default:"text" env:"TAILRACE_LOG_FORMAT" enum:"text,json" help:"text or json."`
}

// logger writes to standard error.
func (f logFlags) logger() *zap.Logger {
	settings := zap.NewProductionEncoderConfig()
	settings.TimeKey = "time"
	settings.EncodeTime = zapcore.ISO8601TimeEncoder
	settings.EncodeDuration = zapcore.StringDurationEncoder
	encoder := zapcore.NewConsoleEncoder(settings)
	if f.LogFormat == "json" {
		encoder = zapcore.NewJSONEncoder(settings)
	}
	return zap.New(zapcore.NewCore(encoder, zapcore.Lock(os.Stderr), f.LogLevel))
}
