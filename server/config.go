package server

import (
	"errors"
	"fmt"
	"net/url"
	"strings"
	"time"

	"deg/schema"
)

// Config is the server's settings. Its tags make them the flags of deg serve, and hold their defaults.
type Config struct {
	Host         string        `group:"Server" default:"127.0.0.1" help:"The address to listen on. Beyond loopback it needs --api-key or --allow-no-key."`
	Port         uint16        `group:"Server" default:"8790" help:"The port to listen on. 0 picks a free one, which the log names."`
	APIKey       string        `group:"Server" name:"api-key" placeholder:"KEY" help:"Require this bearer key. Prefer the variable, since other users can see flags."`
	AllowNoKey   bool          `group:"Server" help:"Listen beyond loopback with no key."`
	CORSOrigin   []string      `group:"Server" name:"cors-origin" placeholder:"ORIGIN" help:"Let web pages of these origins call the server: https://app.example.com, or * for all."`
	CompatModels bool          `group:"Server" default:"true" negatable:"" help:"Take gpt-6-luna, jev-* and clef* to mean the first model."`
	PlanCacheMiB uint32        `group:"Server" name:"plan-cache-mib" default:"64" help:"Memory for compiled schemas and questions. 0 keeps none."`
	DrainDelay   time.Duration `group:"Server" default:"0s" help:"How long after SIGTERM to keep accepting requests, with /health failing."`
	DrainTimeout time.Duration `group:"Server" default:"30s" help:"How long running requests then have to finish."`

	MaxQueuedWork uint32        `group:"Limits" placeholder:"N" help:"The most work admitted at once, in tokens. The default follows the device."`
	MaxBodyBytes  uint32        `group:"Limits" default:"8388608" help:"The largest body, after decompression."`
	MaxBatchItems uint32        `group:"Limits" default:"1024" help:"The most texts in one batch."`
	MaxDepth      uint32        `group:"Limits" default:"16" help:"How many objects and arrays may enclose a field."`
	MaxFields     uint32        `group:"Limits" default:"1024" help:"The most fields of one schema."`
	MaxOptions    uint32        `group:"Limits" default:"1024" help:"The most options of one field."`
	ReadTimeout   time.Duration `group:"Limits" default:"30s" help:"How long a client may take to send a request, and to take its reply."`
}

func (c *Config) check() error {
	if min(c.MaxBodyBytes, c.MaxBatchItems, c.MaxDepth, c.MaxFields, c.MaxOptions) == 0 || c.ReadTimeout <= 0 {
		return errors.New("--max-body-bytes, --max-batch-items, --max-depth, --max-fields, --max-options and --read-timeout must be above 0")
	}
	// A key kept in a file usually ends in a line break, which no header can carry.
	key := strings.TrimSpace(c.APIKey)
	if key == "" && c.APIKey != "" {
		return errors.New("the API key is blank")
	}
	origins := make([]string, len(c.CORSOrigin))
	for i, origin := range c.CORSOrigin {
		origins[i] = strings.ToLower(strings.TrimSuffix(strings.TrimSpace(origin), "/"))
		if u, err := url.Parse(origins[i]); origins[i] != "*" && (err != nil || u.Host == "" || u.Scheme+"://"+u.Host != origins[i]) {
			return fmt.Errorf("--cors-origin %q is not an origin; give a scheme and a host, as in https://app.example.com", origin)
		}
	}
	c.APIKey, c.CORSOrigin = key, origins
	return nil
}

func (c *Config) schemaLimits() schema.Limits {
	return schema.Limits{Depth: int(c.MaxDepth), Fields: int(c.MaxFields), Options: int(c.MaxOptions)}
}
