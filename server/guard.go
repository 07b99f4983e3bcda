package server

import (
	"bytes"
	"crypto/sha256"
	"crypto/subtle"
	"net/netip"
	"net/url"
	"slices"
	"strings"

	"github.com/valyala/fasthttp"

	"deg/server/dialect"
)

// guard decides who may call.
type guard struct {
	// key is hashed, so that comparing takes the same time whatever the lengths. It is nil if none is needed.
	key     *[sha256.Size]byte
	origins []string
	// private is set where nothing but being on this machine protects the server.
	private bool
}

func newGuard(c Config, loopback bool) guard {
	g := guard{origins: c.CORSOrigin, private: loopback && c.APIKey == ""}
	if c.APIKey != "" {
		g.key = new(sha256.Sum256([]byte(c.APIKey)))
	}
	return g
}

func (g guard) checkKey(x *exchange) *dialect.Fault {
	if g.key == nil || x.route.open {
		return nil
	}
	scheme, key, _ := bytes.Cut(x.Request.Header.Peek("Authorization"), []byte(" "))
	sent := sha256.Sum256(bytes.TrimSpace(key))
	if subtle.ConstantTimeCompare(sent[:], g.key[:]) == 1 && bytes.EqualFold(scheme, []byte("Bearer")) {
		return nil
	}
	x.Response.Header.Set("WWW-Authenticate", "Bearer")
	if len(key) == 0 {
		return dialect.Refusal(dialect.Unauthorized, "this server needs a key; send the header Authorization: Bearer KEY")
	}
	return dialect.Refusal(dialect.Unauthorized, "the API key is wrong")
}

// checkOrigin refuses other origins' pages outright, since a browser sends their simple requests without asking.
func (g guard) checkOrigin(x *exchange) *dialect.Fault {
	if len(g.origins) > 0 {
		x.Response.Header.Set("Vary", "Origin")
	}
	origin := strings.ToLower(string(x.Request.Header.Peek("Origin")))
	switch {
	case origin == "":
	case slices.Contains(g.origins, origin) || slices.Contains(g.origins, "*"):
		x.Response.Header.Set("Access-Control-Allow-Origin", origin)
		x.Response.Header.Set("Access-Control-Expose-Headers", "Retry-After, Retry-After-Ms, Server-Timing, X-Request-Id, X-Typesafe-Request-Id")
	case !g.isOwn(origin, string(x.Host())):
		return dialect.Refusal(dialect.Forbidden, "pages of this origin may not call the server; name it with --cors-origin")
	}
	return nil
}

// isOwn reports whether a page came from this server. Any site can point its own name at loopback, so a private
// server trusts no name but localhost.
func (g guard) isOwn(origin, host string) bool {
	page, err := url.Parse(origin)
	if err != nil || !strings.EqualFold(page.Host, host) {
		return false
	}
	_, notAddress := netip.ParseAddr(page.Hostname())
	return !g.private || notAddress == nil || strings.HasSuffix("."+page.Hostname(), ".localhost")
}

func (g guard) preflight(x *exchange) {
	x.SetStatusCode(fasthttp.StatusNoContent)
	x.Response.Header.Set("Allow", x.route.method)
	x.Response.Header.Set("Access-Control-Allow-Methods", x.route.method)
	x.Response.Header.SetBytesV("Access-Control-Allow-Headers", x.Request.Header.Peek("Access-Control-Request-Headers"))
	x.Response.Header.Set("Access-Control-Max-Age", "600")
}
