package redact

import (
	"encoding/json"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/gotune/gotune/cmd/gotune/internal/base/shell"
	"github.com/gotune/gotune/cmd/gotune/internal/record"
	"github.com/gotune/gotune/cmd/gotune/internal/record/space"
	"github.com/gotune/gotune/cmd/gotune/internal/record/trial"
)

// marked returns a text in which «» stand around the secrets, as it is and as it should be shown.
func marked(text string) (plain, masked string) {
	return strings.NewReplacer("«", "", "»", "").Replace(text), compile(`«[^»]*»`)().ReplaceAllString(text, Mask)
}

func TestSecretsInText(t *testing.T) {
	for _, text := range []string{
		`app --password=«x» --verbose`, `app --password «hunter2» in.txt`, `app -token «0a1b2c3d» -v`, `app --db-password='«a b»' next`,
		`PGPASSWORD=«s3cret» psql; true`, `PGPASSWORD="«two \" words»" psql`, `MYSQL_PWD=«a\ b» mysql`, `DB_PASS=«a"b c"d» app`, `export API_TOKEN=«abcdef»`,
		`app --a --password «p» --secret «s3cret»`, "app --password \\\n  «p»", `java -Dspring.datasource.password=«p» -jar a.jar`, `app --key=«9f86d081884c7d65» --auth «ann:pw»`,
		`sh -c 'PGPASSWORD='\''«a b»'\'' true'`, `app '--password=«x»' 'other'`, `--opt user=a,password=«b»,host=c`, `DB_PASSWORD_PROD=«Xy12ab34cd»`,
		`postgres://u:«p»@db/x`, `postgres://u:«p@ss»@db/x`, `postgres://u:«p/ss»@db/x`, `redis://:«p»@cache:6379`, `https://«ghtoken»@example.com/r.git`,
		`a=amqp://u:«p»@one,amqp://u:«q»@two`, `u:«p»@tcp(db:3306)/x`, `--dsn=u:«p»@db:5432/x`, `host=db password=«p» user=u`, `Server=db;Pwd=«p»;Database=x`,
		`http://h/q?author=kept&api_key=«abcdef»&sig=«abcdef»&n=1`, `curl -u ann:«p» --user 'bob:«two words»' host`, `curl -uann:«p» host`, `hey -a ann:«p» {url}`,
		`mysql -u root -p«p» db`, `sshpass -p «p» ssh host`, `redis-cli -h cache -a «p» ping`, `psql -c "ALTER USER u WITH PASSWORD '«p»'"`,
		`wrk -H 'Authorization: «Bearer s3$cret»' --header="Cookie: «a=b»" -H 'X-Key: «abc»' {url}`, "> Authorization: «Basic dTpw»\n> Accept: */*",
		`{"user": "kept", "password": "«two \" words»", "n": 1}`, `ghz -m '{"authorization": "«Bearer abc»"}'`, `-d "{\"password\":\"«p»\"}"`, `<password>«p»</password>`,
		"db:\n  password: «p»\n", `sent bearer «Abc123def456»`, `pushing with «ghp_0123456789abcdefghij0123»`, "«-----BEGIN RSA PRIVATE KEY-----\nabc\n-----END RSA PRIVATE KEY-----» bad",
		`app --secret «hunt2» --db-pass «s3cr3» --token «482913775» --password «Summer2024.key» --password «-xyz» SECRET_VALUE=«abc1» -u ann:«a.key»`,
		`postgres://u:«12345/x»@db/y scott/«pw»@//h:1521/x jdbc:«oracle:thin:scott/pw»@h:1521:x`, `sqlplus -s scott/«tiger»@orcl`,
		`app --cache-password=«p» --primary-password «p» --join-token «abcdef» GITLAB_GROUP_TOKEN=«abcdef» PRINT_SERVER_PASSWORD=«p»`,
		`SSHPASS=«horse» PGPASS=«horse» MAIL_PASSCODE=«horse» REDISCLI_AUTH=«horse» PASSWORD_DB=«horse» DB_PASSWORD_PROD=«horse»`,
		`echo «p» | docker login -u ann --password-stdin; echo -n '«a b»' | helm registry login --password-stdin`,

		`--token 1000000 --token 1048576 --pass 12 postgres://h:5432/db?user=a@b go get a/b@v1.2.3 library/alpine@sha256:12/a`,
		`TOKEN_LIMIT=4 MAX_TOKENS=100000000 TOKEN=4 PWD=/home/ann OLDPWD=/srv SSH_AUTH_SOCK=/tmp/ssh-Xy12ab34/agent.1 KEYBOARD=us-intl123`,
		`app --key=name --key order-2024 --key=user:profile --key customer_id --sort-key=Xy12ab34cd --auth none --auth=basic --session=default --token-file /run/a --secret ./key.pem`,
		`echo "$PW" | docker login --password-stdin; echo kept | wc; app --next-page-token=abcdef12 --no-db-password in.txt --compass=north`,
		`app --no-password in.txt --password-stdin --password --verbose --tokenizer=wordpiece --pass=2 --secret-name=db-2024 --bypass=everything`,
		`app --password=$PASSWORD --token="${T}" --password={P} PGPASSWORD=$(cat f) -u "ann:$PASS" -H "Authorization: Bearer $T" postgres://u:$PW@db`,
		`tool -u http://host/ -a 127.0.0.1:{port} -a host:80 -addr host:80 -addr=:80 -u 1000:1000 -H tcp://host:2375 -H 'Accept: */*' sort -u file`,
		`ssh://git@host/r git@host:r.git postgres://app@db http://host:80/a@b http://[::1]:80/?to=a@b.c docker://alpine:3@sha256:ab mailto:ann@example.com`,
		`--metric 'token=(\d+)' --knob TOKEN=1..64:log --knob SECRET=on,off http://h/get?key=name mysql -p db mkdir -p out`,
		"--- PASS: TestParse123\nbad token: unexpected end\nwrong password: denied\nBasic authentication failed", `--password=REDACTED+ u://a:REDACTED@b -H 'A: REDACTED'`,
	} {
		plain, want := marked(text)
		if got := New(nil).Text(plain); got != want {
			t.Errorf("got  %s\nwant %s", got, want)
		}
		// A hint quotes what is stored, and is masked once more on its way to the screen.
		line := "gotune resume --prepare " + shell.Quote(want) + " --check 'a b'"
		if got := New(nil).Text(line); got != line && strings.Contains(text, "«") {
			t.Errorf("got  %s\nwant %s", got, line)
		}
	}
}

func TestSecretsInCommands(t *testing.T) {
	for _, text := range []string{
		`app|--password|«a b;c»|in.txt`, `app|--password=«a&b 'c'»|-v`, `env|PGPASSWORD=«a;b»|psql`, `curl|-u|ann:«p q»|-H|X-Key: «abc»|host`,
		`/usr/bin/mysql|-uroot|-p«p»|db`, `docker|login|-p|«p»`, `sh|-c|PGPASSWORD=«p» psql -c 'select 1'`, `app|--token|«abcdefg»|--again|«abcdefg»`,
		`app|--password|«$UPER»|--db-password=«${X}y»|--password|«-x!z»|--password|«-abc»|db://u:«$ECRET»@h|--token|$TOKEN`,
		`sh|-c|exec app --password="$PW" --token '$T'`, `app|--password|-v||--key|name|--token|4|-p|8080|grep|REDACTED`,
	} {
		plain, want := marked(text)
		s := New(nil)
		s.Learn(strings.Split(plain, "|"))
		if got := strings.Join(s.Words(strings.Split(plain, "|")), "|"); got != want {
			t.Errorf("got  %s\nwant %s", got, want)
		}
	}
}

func TestValuesOfVariablesAreMaskedWhereverTheyShow(t *testing.T) {
	const long = "Zq81Lm20Xc77Vb19Ty55"
	s := New([]string{
		"DB_PASSWORD=p@ss 'w\"1", "API_TOKEN=" + long, "DATABASE_URL=postgres://app:in%2Furl9@db/x", "SMTP_PASS=sesame", "TLS_PRIVATE_KEY=head\nMIIEvQ12ADAN\nfoot",
		"MAIL_PASS=MADE1", "SECRET_VALUE=MADEval", "INIT_PWD=/home/ann",
		"TOKEN_LIMIT=4096", "PWD=/home/ann", "SSH_AUTH_SOCK=/tmp/agent.1234", "POSTGRES_PASSWORD=postgres", "ROOT_PASSWORD=fast", "USE_TOKEN=always", "GOOGLE_CREDENTIALS=/etc/a.json",
	})
	for _, text := range []string{
		`denied: «p@ss 'w"1».`, `"«p@ss 'w\"1»"`, `'«p@ss '\''w"1»'`, `?p=«p%40ss+%27w%221»`, `x«` + long + `»x`, `«in%2Furl9» «in/url9»`, `open «sesame»!`, `line «MIIEvQ12ADAN»`,
		`got «MADE1» and «MADEval»`, `u:«MADEval» is dTp«NQURFdmFs»`,
		`cut «Zq81Lm» … «19Ty55» short`, `was "«Zq81Lm20Xc»", which`,
		`4096 in /home/ann by /tmp/agent.1234 for postgres, always fast, /etc/a.json sesames`,
	} {
		plain, want := marked(text)
		if got := s.Text(plain); got != want {
			t.Errorf("got  %s\nwant %s", got, want)
		}
	}
}

func withSecrets() *record.Experiment {
	dsn := []string{"postgres://u:s3cretA@db", "postgres://u:s3cretB@db"}
	return &record.Experiment{
		Plan: record.Plan{
			Target: trial.Target{
				Command: []string{"app", "--password", "s3cretC", "--token", "{T}", "REDACTED", "s3cretEnv", "production"}, Prepare: "PGPASSWORD=s3cretD psql",
				Service: &trial.Service{
					URL: "http://host:8080/s3cretE", FromEnvironment: []string{"8080", "/s3cretE"},
					Headers: []string{"Accept: kept", "Cookie: s3cretF", "Cookie: s3cretG", "X-Stage: production"},
				},
			},
			Knobs: space.Space{{Name: "DSN", Values: dsn, Baseline: dsn[0]}, {Name: "T", Values: []string{"s3cretH"}}, {Name: "API_TOKEN", Baseline: "s3cretI"}},
		},
		Runs: []record.Run{{Settings: space.Settings{"DSN": dsn[1]}}, {Settings: space.Settings{"DSN": dsn[0]}}},
	}
}

// stored returns e as it comes back from a store.
func stored(t *testing.T, e *record.Experiment, environ ...string) (back *record.Experiment, withheld Withheld, text string) {
	t.Helper()
	s := New(environ)
	s.Learn(e.Plan)
	data, err := json.Marshal(Copy(s, e))
	if err != nil || json.Unmarshal(data, &back) != nil {
		t.Fatal(err)
	}
	return back, s.Withheld(), string(data)
}

func TestCopyMasksEveryFieldAndChangesNothing(t *testing.T) {
	const all = "s3cretA s3cretB s3cretC s3cretD s3cretE s3cretF s3cretG s3cretH s3cretI s3cretEnv"
	fill := func() *record.Experiment {
		e := withSecrets()
		e.Failure, e.Runs[0].Result.Output, e.Outcome = all, all, &record.Outcome{Warnings: []string{all}}
		return e
	}
	e := fill()
	back, _, text := stored(t, e, "DB_PASSWORD=s3cretEnv")
	if strings.Contains(text, "s3cret") || !strings.Contains(text, `"Accept: kept"`) || !strings.Contains(text, `"production"]`) || !strings.Contains(text, "host:8080/") {
		t.Errorf("stored as %s", text)
	}
	if values := back.Plan.Knobs[0].Values; values[0] == values[1] || back.Runs[0].Settings["DSN"] != values[1] {
		t.Errorf("the values are %q, and the first run has %v", values, back.Runs[0].Settings)
	}
	if !reflect.DeepEqual(e, fill()) {
		t.Errorf("the original became %+v", e)
	}
}

func TestAPasswordThatIsSpelledLikeANameBreaksNothing(t *testing.T) {
	e := &record.Experiment{Plan: record.Plan{Objective: trial.Objective{Metric: "baseline"}}, Runs: []record.Run{{Stage: record.Baseline}}}
	if back, _, text := stored(t, e, "DB_PASSWORD=baseline"); !reflect.DeepEqual(back, e) {
		t.Errorf("stored as %s", text)
	}
}

func TestRestore(t *testing.T) {
	want := withSecrets()
	want.Plan.Target.Service.FromEnvironment = nil
	e, withheld, first := stored(t, withSecrets(), "DB_PASSWORD=s3cretEnv")
	var fields []string
	for _, lack := range New(nil).Restore(e, withheld, e.Plan) { // as when the stored line is pasted
		fields = append(fields, lack.Field+lack.Knob)
	}
	if got := strings.Join(slices.Compact(fields), " "); got != "Command Prepare URL Headers DSN T API_TOKEN" {
		t.Errorf("it lacks %s", got)
	}

	other := withSecrets().Plan
	other.Target.Command[0] = "another"
	if missing := New(nil).Restore(e, withheld, other); len(missing) != 1 || !missing[0].Command {
		t.Errorf("with another command it lacks %v", missing)
	}

	s := New(nil)
	if missing := s.Restore(e, withheld, withSecrets().Plan); missing != nil || !reflect.DeepEqual(e, want) {
		t.Fatalf("restored as %+v, without %v", e, missing)
	}
	s.Learn(e.Plan)
	if again, _ := json.Marshal(Copy(s, e)); string(again) != first || s.Text("s3cretEnv") != Mask {
		t.Errorf("first stored as\n%s\nand then as\n%s", first, again)
	}
}

func TestRestoreFromTheEnvironment(t *testing.T) {
	plan := record.Plan{Target: trial.Target{Command: []string{"app", "postgres://u:first1@db", "--pin=second2"}}}
	e, withheld, _ := stored(t, &record.Experiment{Plan: plan}, "DATABASE_URL=postgres://u:first1@db", "API_TOKEN=second2")
	if missing := New([]string{"API_TOKEN=second2"}).Restore(e, withheld, nil); len(missing) != 1 || !slices.Equal(missing[0].Variables, []string{"DATABASE_URL"}) {
		t.Errorf("it lacks %v", missing)
	}
	missing := New([]string{"DATABASE_URL=postgres://u:renewed@db", "API_TOKEN=second2"}).Restore(e, withheld, nil)
	if got := strings.Join(e.Plan.Target.Command, " "); missing != nil || got != "app postgres://u:renewed@db --pin=second2" {
		t.Errorf("restored as %s, without %v", got, missing)
	}
}

func FuzzUnmaskUndoesCopy(f *testing.F) {
	f.Add("--password", "REDACTED", "http://a:b@c/?key=d", "A: x")
	f.Add("-u", "a:'b", "mysql -p", "A: REDACTED")
	f.Fuzz(func(t *testing.T, first, second, line, header string) {
		plan := record.Plan{Target: trial.Target{Command: []string{first, second}, Prepare: line, Service: &trial.Service{Headers: []string{header, line}}}}
		s := New([]string{"A_TOKEN=" + second})
		s.Learn(plan)
		if masked := Copy(s, plan); !reflect.DeepEqual(Unmask(masked, s.Originals()), plan) {
			t.Errorf("%+v does not come back from %+v", plan.Target, masked.Target)
		}
	})
}

func TestAKnobsPlainWordsAreSecretsOnlyUnderACertainName(t *testing.T) {
	plan := record.Plan{
		Target: trial.Target{Command: []string{"app", "--token", "{T}", "--password", "{P}"}},
		Knobs: space.Space{
			{Name: "PASS", Values: []string{"inline", "deadcode", "s3cretA"}, Baseline: "deadcode"},
			{Name: "T", Values: []string{"opaque"}}, {Name: "P", Values: []string{"sesame"}},
			{Name: "DB_PASSWORD", Values: []string{"letmein"}}, {Name: "TOKEN", Low: 1, High: 200000},
		},
	}
	s := New([]string{"PASS=deadcode", "API_TOKEN=another"})
	s.Learn([]string{"tune", "--knob", "PASS=inline,deadcode"})
	s.Learn(plan)
	want := [][]string{{"inline", "deadcode", Mask}, {"opaque"}, {Mask + "+"}, {Mask + "++"}, nil}
	for i, k := range Copy(s, plan).Knobs {
		if !slices.Equal(k.Values, want[i]) {
			t.Errorf("%s has %q, want %q", k.Name, k.Values, want[i])
		}
	}
	plain, masked := marked(`--knob PASS=inline,deadcode gave PASS=inline, TOKEN=123457 --token opaque; TOKEN=«482913775» «sesame» «letmein» «another»`)
	if got := s.Text(plain); got != masked {
		t.Errorf("got  %s\nwant %s", got, masked)
	}
}

// The walker goes by the names of fields, so renaming one would silently change what is masked.
func TestTheListedFieldsExist(t *testing.T) {
	fields := map[string]bool{}
	for _, pattern := range []string{"../*.go", "../*/*.go", "../../backend/agent/*.go"} {
		paths, _ := filepath.Glob(pattern)
		for _, path := range paths {
			file, err := parser.ParseFile(token.NewFileSet(), path, nil, 0)
			if err != nil {
				t.Fatal(err)
			}
			for node := range ast.Preorder(file) {
				if s, ok := node.(*ast.StructType); ok {
					for _, field := range s.Fields.List {
						for _, name := range field.Names {
							fields[name.Name] = true
						}
					}
				}
			}
		}
	}
	for _, name := range slices.Concat(identifierFields, messageFields, []string{"Headers", "URL", "Values", "Baseline"}) {
		if !fields[name] {
			t.Errorf("no record has a field %s; if it was renamed, rename it in walk.go too", name)
		}
	}
}

func TestASecretIsMaskedInEveryFormThatItIsPrintedIn(t *testing.T) {
	for variable, text := range map[string]string{
		"AUTHORIZATION=Bearer opensesame": "got «opensesame»",
		"DB_CREDENTIALS=ann:opensesame":   "got «opensesame»",
		"DB_PASSWORD=firstone,secondone":  "got «secondone»",
		"DB_PASSWORD=a b@c/d":             "/«a%20b@c%2Fd»/ and «a%20b%40c%2Fd»",
		"DB_PASSWORD=Ab1!":                "«QWIxIQ»==",
		"DB_PASSWORD=a\"b\x1bc":           "«" + shell.Printable("a\"b\x1bc") + "»",
	} {
		plain, want := marked(text)
		if got := New([]string{variable}).Text(plain); got != want {
			t.Errorf("with %q: got %s, want %s", variable, got, want)
		}
	}
}

func TestStrongerEvidenceOverridesWeaker(t *testing.T) {
	s := New(nil)
	s.Learn(trial.Service{Headers: []string{"X-Stage: opensesame"}})
	if got := Copy(s.Clone(), []string{"opensesame"}); got[0] == Mask {
		t.Error("an unknown header's value is masked in a command")
	}
	s.Learn([]string{"--password", "opensesame"})
	if got := Copy(s, []string{"opensesame"}); got[0] != Mask {
		t.Errorf("the password is stored as %s", got)
	}
}

func TestEveryWayOutMasks(t *testing.T) {
	s := New([]string{"DB_PASSWORD=s3cretEnv"})
	var written strings.Builder
	fmt.Fprint(s.Writer(&written), "got s3cretEnv")
	e := withSecrets()
	e.Failure = "s3cretC was refused"
	type nested struct{ Command []string }
	for way, got := range map[string]any{
		"a writer":                          written.String(),
		"a clone":                           s.Clone().Text("s3cretEnv"),
		"an experiment":                     New(nil).Experiment(e).Failure,
		"a knob that is known only by name": Copy(New(nil), space.Settings{"API_TOKEN": "s3cretJ"}),
		"a struct in an identifier's field": Copy(s, struct{ Template nested }{nested{[]string{"s3cretEnv"}}}),
		"unknown secrets":                   MaskRandomWords("login s3cretK1 failed"),
	} {
		if text := fmt.Sprint(got); strings.Contains(text, "s3cret") || !strings.Contains(text, Mask) {
			t.Errorf("%s gives %s", way, text)
		}
	}
}
