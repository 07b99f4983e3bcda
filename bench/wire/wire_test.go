package wire

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"
)

func TestRetryAfter(t *testing.T) {
	in := func(wait time.Duration) string { return time.Now().Add(wait).UTC().Format(http.TimeFormat) }
	for header, want := range map[string]time.Duration{
		"": 0, "soon": 0, "NaN": 0, "-90": 0, "120": 2 * time.Minute, "1e30": longestPause, in(time.Minute): time.Minute, in(-time.Hour): 0,
	} {
		if got := retryAfter(header); got.Round(time.Minute) != want {
			t.Errorf("%q gives %v", header, got)
		}
	}
}

func TestSecretsStayWhereTheyWereSent(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Location", "/elsewhere")
		w.WriteHeader(http.StatusTemporaryRedirect)
		fmt.Fprint(w, r.Header.Get("Authorization"))
	}))
	client := NewClient("secret\n", 0)
	got, err := client.Post(t.Context(), server.URL, nil)
	if err != nil || got.Status != http.StatusTemporaryRedirect || client.WithoutKey(string(got.Body)) != "Bearer [key]" {
		t.Errorf("got %d, %q, %v", got.Status, got.Body, err)
	}
	server.Close()
	if _, err := NewClient("", 0).Post(t.Context(), server.URL+"?key=secret", nil); !Unreached(err) || strings.Contains(err.Error(), "secret") {
		t.Errorf("got %v", err)
	}
}
