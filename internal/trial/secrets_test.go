package trial

import (
	"encoding/json"
	"reflect"
	"strings"
	"testing"
)

func TestSecretsAreNotStored(t *testing.T) {
	plain := Service{
		URL: "http://ann:s3cret1@127.0.0.1:{port}/q?author=kept&api_key=s3cret2", Ready: "/up?token=s3cret3",
		Body:    `{"user": "kept", "password": "s3cret4"}`,
		Headers: []string{"Content-Type: kept", "Authorization: Bearer s3cret5", "Cookie: s3cret6", "Cookie: s3cret7"},
	}
	s := plain
	s.Conceal()
	stored, _ := json.Marshal(Target{Service: &s})
	if strings.Contains(string(stored), "s3cret") || strings.Count(string(stored), "kept") != 3 {
		t.Errorf("stored as %s", stored)
	}
	if got := s.Blank("kept s3cret1 s3cret2 s3cret3 s3cret4 s3cret5 s3cret6 s3cret7"); got != "kept"+strings.Repeat(" REDACTED", 7) {
		t.Errorf("blanked to %s", got)
	}
	var loaded Target
	if err := json.Unmarshal(stored, &loaded); err != nil {
		t.Fatal(err)
	}
	if _, err := loaded.Service.Reveal(); err == nil {
		t.Error("a service without its secrets would be run")
	}
}

func FuzzConceal(f *testing.F) {
	f.Add("http://a:b@c/?key=d", "Cookie: 1", "Cookie: 2", "password=REDACTED")
	f.Add("http://c/", "A: REDACTED", "A: x", "")
	f.Fuzz(func(t *testing.T, url, first, second, body string) {
		plain := Service{URL: url, Headers: []string{first, second}, Body: body}
		s := plain
		s.Conceal()
		revealed, err := s.Reveal()
		if revealed.Secrets = nil; err != nil || !reflect.DeepEqual(*revealed, plain) {
			t.Errorf("got %+v back (%v)", revealed, err)
		}
	})
}

func TestSecretsInLessUsualPlaces(t *testing.T) {
	for _, c := range []struct {
		plain Service
		want  string
	}{
		{Service{URL: "http://host:8080/hook/s3cret?t=s3cret", FromEnvironment: []string{"8080", "/hook/s3cret", "s3cret"}}, "http://host:8080/REDACTED?t=REDACTED"},
		{Service{Body: `{"password": "two \" s3cret words", "n": 1}`}, `{"password": "REDACTED", "n": 1}`},
		{Service{Load: `wrk -H 'Authorization: Bearer s3$cret' --header="Cookie: a=s3cret" {url}`}, `wrk -H 'Authorization: REDACTED' --header="Cookie: REDACTED" {url}`},
		{Service{Load: `ghz -m '{"authorization": "Bearer s3cret"}' :{port}`}, `ghz -m '{"authorization": "REDACTED"}' :{port}`},
		{Service{Load: `curl -u ann:s3cret --user 'bob:two s3cret' http://cy:s3cret@host/`}, `curl -u ann:REDACTED --user 'bob:REDACTED' http://cy:REDACTED@host/`},
		{Service{Load: `tool -u http://host/ -a 127.0.0.1:{port} -u "ann:$PASS" -addr host:80`}, `tool -u http://host/ -a 127.0.0.1:{port} -u "ann:$PASS" -addr host:80`},
		{Service{Load: `k6 run -e API_TOKEN=s3cret load.js`}, `k6 run -e API_TOKEN=REDACTED load.js`},
		{Service{Load: `hey -H "Authorization: Bearer $T" -H 'Accept: */*' {url}?token=$T`}, `hey -H "Authorization: Bearer $T" -H 'Accept: */*' {url}?token=$T`},
	} {
		s := c.plain
		s.Conceal()
		if got := s.URL + s.Body + s.Load; got != c.want {
			t.Errorf("stored as %s, want %s", got, c.want)
		}
		revealed, err := s.Reveal()
		if revealed.Secrets = nil; err != nil || !reflect.DeepEqual(*revealed, c.plain) {
			t.Errorf("got %+v back (%v)", revealed, err)
		}
	}
}

func TestSecretsThatAreKept(t *testing.T) {
	for line, want := range map[string]bool{
		"app --api-key=0123456789": true, "app -token 0123456789": true, "app postgres://ann:0123456789@db/": true, "curl -u ann:0123456789 host": true,
		"app --auth none": false, "app --token-file /run/secrets/a": false, "app --password=$PASSWORD": false, "app --secret ./secrets/key.pem": false,
		"app -addr 127.0.0.1:8080 -max-tokens=100000000": false,
	} {
		if got := (Target{Command: strings.Fields(line)}).ShowsSecret(); got != want || (Target{Setup: line}).ShowsSecret() != want {
			t.Errorf("%s: got %t", line, got)
		}
	}
}
