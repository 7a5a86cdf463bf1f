package workload

import (
	"errors"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

const shop = `name = "shop"
database = "shop.db"
clients = 50
duration = "5s"

[[operation]]
name = "find user"
weight = 9
sql = "SELECT * FROM users WHERE id = ?"
args = [{ from = "users.id" }]

[[operation]]
name = "checkout"

[[operation.step]]
sql = """
INSERT INTO orders (user_id, note) VALUES (?, ?) RETURNING id"""
args = [
  { int = [1, 100], zipf = 0.99 },
  { text = 20 },
]
expect = { rows = 1 }
`

func TestMistakesHaveALineAndAFix(t *testing.T) {
	for _, c := range [][3]string{
		{"clients", "cleints", `3: unknown key "cleints"; did you mean "clients"?`},
		{"clients = ", "clients =\u00a0", "3: this is not valid TOML: unexpected character U+00A0 (no-break space) at start of value; text copied from a web page"},
		{"clients", "threads", `3: unknown key "threads"; did you mean "clients"?`},
		{"weight = 9", "clients = 9", `8: unknown key "clients"; it belongs at the top of the file`},
		{"[[operation]]\nname = \"find", "[[operations]]\nname = \"find", `6: unknown key "operations"; did you mean "operation"?`},
		{"[[operation]]\nname = \"find", "[operation]\nname = \"find", "6: there can be several, so write it in double brackets"},
		{"{ text =", "{ txt =", `20: unknown key "txt"; did you mean "text"?`},
		{"50", `"50"`, "3: clients must be a whole number, without quotes"},
		{"50", "50\nClients = 5", "4: Clients is set twice"},
		{"50", "1_000_000", "3: clients must be from 1 to 10000, not 1000000"},
		{"50", "50\nrate = 0", "4: rate is the calls a second"},
		{"50", "50\ntargets = [\n'litepace',\n'mattm']", `6: unknown target "mattm"`},
		{`"5s"`, "5s", "4: this is not valid TOML"},
		{`"5s"`, "5", `4: "5" is not a duration`},
		{`"5s"`, `"2 hours"`, "4: a duration must be from 10ms to 1h0m0s"},
		{"weight = 9", "weight = -1", `8: operation "find user": weight must be from 1`},
		{`{ from = "users.id" }`, "42", "10: each argument is a generator"},
		{`{ from = "users.id" }`, `{ use = "id" }`, `10: operation "find user": argument 1: use and as are for the steps`},
		{"text = 20", "text = 99_999_999", `20: operation "checkout": step 1: argument 2: the length is`},
		{"text = 20", "text = 16_000_000 }, { blob = 16_000_000", "3: the bytes of text and blob"},
		{"expect = { rows = 1 }", "repeat = 0", `22: operation "checkout": step 1: repeat must be from 1`},
		{`"checkout"`, "'checkout'\nsql = 'SELECT 1'", `14: operation "checkout": with steps`},
	} {
		for _, ending := range []string{"\n", "\r\n"} {
			text := strings.ReplaceAll(strings.Replace(shop, c[0], c[1], 1), "\n", ending)
			if _, err := Parse(strings.NewReader(text), "shop.toml"); err == nil || !strings.HasPrefix(err.Error(), "shop.toml:"+c[2]) {
				t.Errorf("%s\ngot  %v\nwant shop.toml:%s", c[1], err, c[2])
				break
			}
		}
	}
}

func TestDurationsAsPeopleSpellThem(t *testing.T) {
	for _, text := range []string{"90s", " 90 S ", "90 secs", "90 Seconds", "1.5 min", "1m30s", "1m 30s", "1 minute, 30 seconds", "1 min and 30 sec", "90000 msec", "0.025 hours"} {
		if d := new(Duration); d.UnmarshalText([]byte(text)) != nil || d.Duration != 90*time.Second {
			t.Errorf("%q gave %v", text, d)
		}
	}
	for _, text := range []string{"90", "1 30s", "1,5 s", "1:30", "s", "2 months"} {
		if d := new(Duration); d.UnmarshalText([]byte(text)) == nil {
			t.Errorf("%q gave %v", text, d)
		}
	}
}

func TestWindowsPaths(t *testing.T) {
	for _, path := range []string{`"data\new\users.db"`, `"data\\new\\users.db"`, `'data\new\users.db'`, `".\data\new\users.d\u0062"`} {
		w, err := Parse(strings.NewReader(strings.Replace(shop, `"shop.db"`, path, 1)), "shop.toml")
		if err != nil || w.Database != filepath.Join("data", "new", "users.db") {
			t.Errorf("%s: %+v, %v", path, w, err)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add(shop)
	f.Add("\ufeffsetup = 'x'\r\n[data.a]\r\ndatabase = \"a\\b\"\r\n[sweep]\nclients = [1, 2]\npragmas.cache_size = [1, 'a']" + operation +
		"args = [{time=['2024-01-01','2025-01-01'],format='unix'},{choice=[1,'a']},{sequence=0}]\n[[variant]]\nname='v'\npool=2\n" +
		"[[case]]\nname = 'c'\ndata = 'a'\ngroups = [{ rate = 1.5, operations = ['one'] }]")
	f.Fuzz(func(t *testing.T, text string) {
		w, err := Parse(strings.NewReader(text), "w.toml")
		if err != nil {
			if mistake, ok := errors.AsType[*Mistake](err); !ok || mistake.Line < 1 || mistake.Line > strings.Count(text, "\n")+1 {
				t.Fatalf("an error without a line of the file: %v", err)
			}
			return
		}
		for _, c := range w.Cases {
			if configs, err := w.Configs(c.Lineup); err != nil || len(configs) == 0 || len(c.Groups) == 0 || c.Duration.Duration > MaxDuration {
				t.Fatalf("accepted a case that cannot run: %+v, %v", c, err)
			}
		}
	})
}
