package teacher

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"deg/bench/wire"
)

// Server is a model at an address: all of an Endpoint that is ever stored.
type Server struct {
	URL   string `json:"url"`
	Model string `json:"model"`
}

// Endpoint is a server and the way to call it. It holds the name of the key's variable, never the key.
type Endpoint struct {
	Server
	KeyVariable string
	Concurrency int
	// PerMinute bounds the calls that start in a minute, unless it is 0.
	PerMinute int
	Retries   int
	Timeout   time.Duration
	MaxTokens int
	// NoThinking asks a reasoning model to answer at once, as a vote by the first token needs.
	NoThinking bool
}

const maxConcurrency = 4096

// UnmarshalText reads "url=…,model=…" and further settings. Its errors repeat no value, which could be a key.
func (e *Endpoint) UnmarshalText(text []byte) error {
	*e = Endpoint{Concurrency: 4, Retries: 8, Timeout: 10 * time.Minute, MaxTokens: 2048}
	for i, setting := range strings.Split(string(text), ",") {
		name, value, _ := strings.Cut(setting, "=")
		if err := e.set(strings.TrimSpace(name), strings.TrimSpace(value)); err != nil {
			return fmt.Errorf("setting %d: %w", i+1, err)
		}
	}
	if e.URL == "" {
		return errors.New("give the server, as in url=http://127.0.0.1:8080/v1,model=NAME")
	}
	return nil
}

func (e *Endpoint) set(name, value string) (err error) {
	whole := func(into *int, least, most int) error {
		if *into, err = strconv.Atoi(value); err != nil || *into < least || *into > most {
			return fmt.Errorf("%s must be a whole number from %d to %d", name, least, most)
		}
		return nil
	}
	switch name {
	case "url":
		address, err := wire.ParseURL(value)
		if err != nil {
			return err
		}
		if address.User != nil || strings.ContainsAny(value, "?#") {
			return errors.New("url is written to the manifest, so it may hold no password or query; give a key with key_env=VARIABLE")
		}
		e.URL = strings.TrimRight(value, "/")
	case "model":
		e.Model = value
	case "key_env":
		e.KeyVariable = value
	case "concurrency":
		return whole(&e.Concurrency, 1, maxConcurrency)
	case "rpm":
		return whole(&e.PerMinute, 1, 1e7)
	case "retries":
		return whole(&e.Retries, 0, 100)
	case "max_tokens":
		return whole(&e.MaxTokens, 1, 1e6)
	case "timeout":
		if e.Timeout, err = time.ParseDuration(value); err != nil || e.Timeout <= 0 {
			return errors.New("timeout must be a duration such as 90s or 5m")
		}
	case "thinking":
		if e.NoThinking = value == "off"; !e.NoThinking {
			return errors.New("thinking can only be off; leave it out for the server's default")
		}
	default:
		return errors.New("the settings are url=, model=, concurrency=, rpm=, retries=, timeout=, max_tokens=, thinking= " +
			"and key_env=, which names the variable that holds the key")
	}
	return nil
}

// route is the address of one of the API's routes. The URL may be the server's root, the API's base or the route.
func (e Endpoint) route(name string) string {
	switch {
	case strings.HasSuffix(e.URL, name):
		return e.URL
	case strings.Count(e.URL, "/") == len("//"):
		return e.URL + "/v1" + name
	}
	return e.URL + name
}
