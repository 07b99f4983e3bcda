package server

import (
	"log/slog"
	"strings"
	"testing"
)

func TestKey(t *testing.T) {
	s := serve(t, tiny, "--api-key=s3cret\n")
	for path := range shortBodies {
		for header, status := range map[string]int{
			"": 401, "s3cret": 401, "Bearer": 401, "Bearer s3cre": 401, "Bearer s3crett": 401, "Basic s3cret": 401, "Bearer s3cret": 200, "bearer s3cret": 200,
		} {
			s.post(path, short(path, "x"), "Authorization", header).expect(t, status)
		}
	}
	s.post("/v1/decisions", "{}").expect(t, 401, "/error/code", `"invalid_api_key"`)
	s.post("/v1/systemone", "{}").expect(t, 401, "/detail/error_type", `"authentication_error"`)
	s.post("/v1/plan", "{}").expect(t, 401)
	for path, status := range map[string]int{"/health": 200, "/health/live": 200, "/": 200, "/metrics": 401, "/v1/models": 401, "/v1/models/x": 401, "/v1/limits": 401} {
		s.get(path).expect(t, status)
	}
	if strings.Contains(s.logged.String(), "s3cre") {
		t.Error("the key is in the log")
	}
	serve(t, tiny).post("/v1/fill", short("/v1/fill", "x"), "Authorization", "Bearer any").expect(t, 200)
}

func TestBadSettings(t *testing.T) {
	for flag, want := range map[string]string{
		"--host=0.0.0.0": "DEG_API_KEY", "--host=::": "--allow-no-key", "--host=": "--allow-no-key", "--api-key= ": "blank",
		"--cors-origin=app.test": "not an origin", "--cors-origin=https://app.test/page": "not an origin", "--max-body-bytes=0": "above 0",
	} {
		if _, err := Listen(configure(flag), slog.New(slog.DiscardHandler)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gave %v", flag, err)
		}
	}
}

func TestOrigins(t *testing.T) {
	closed, named := serve(t, tiny), serve(t, tiny, "--cors-origin=https://App.test/", "--api-key=k")
	for _, c := range []struct {
		s            *running
		origin, host string
		status       int
		allowed      string
	}{
		{closed, closed.URL(), "", 200, ""},
		{closed, "http://localhost:1", "localhost:1", 200, ""},
		{closed, "https://app.test", "", 403, ""},
		{closed, "http://127.0.0.1:1", "", 403, ""},
		{closed, "null", "", 403, ""},
		{closed, "http://rebound.test:1", "rebound.test:1", 403, ""},
		{named, "https://deg.test", "deg.test", 200, ""},
		{named, "https://app.test", "", 200, "https://app.test"},
		{named, "https://app.test.other.test", "", 403, ""},
		{serve(t, tiny, "--cors-origin=*"), "https://any.test", "", 200, "https://any.test"},
	} {
		got := c.s.post("/v1/fill", short("/v1/fill", "x"), "Origin", c.origin, "Host", c.host, "Content-Type", "text/plain", "Authorization", "Bearer k")
		if got.status != c.status || got.header.Get("Access-Control-Allow-Origin") != c.allowed {
			t.Errorf("%s on %q gave %d with %v", c.origin, c.host, got.status, got.header)
		}
	}
	preflight := []string{"Origin", "https://app.test", "Access-Control-Request-Method", "POST", "Access-Control-Request-Headers", "authorization"}
	closed.send("OPTIONS", "/v1/fill", nil, preflight...).expect(t, 403)
	if got := named.send("OPTIONS", "/v1/fill", nil, preflight...); got.status != 204 || got.header.Get("Access-Control-Allow-Headers") != "authorization" {
		t.Errorf("the preflight gave %d with %v", got.status, got.header)
	}
}
