package tune

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/litepace/litepace/tool/internal/bench/target"
	"github.com/litepace/litepace/tool/internal/report/results"
)

// probes names the files in testdata/probes that make a program of each driver's code.
var probes = map[string][]string{
	"litepace": {"litepace"}, "litepace-native": {"litepace"}, "gorm": {"gorm", "pool"},
	"recipe": {"sql", "pool"}, "mattn": {"sql", "pool"}, "modernc": {"sql", "pool"}, "ncruces": {"sql", "pool"}, "glebarez": {"sql", "pool"},
	"crawshaw": {"direct", "crawshaw"}, "zombiezen": {"direct", "zombiezen"}, "ncruces-direct": {"direct", "ncruces"},
}

// changed applies the changes that a search would offer, each given as "setting=value".
func changed(t *testing.T, c Candidate, wanted ...string) Candidate {
	offered := situation{cores: 3, clients: 50, writes: true, durability: target.Full, lowest: target.Off}.changes(c)
	for _, name := range wanted {
		i := slices.IndexFunc(offered, func(change Change) bool { return change.Setting+"="+change.To == name })
		if i < 0 {
			t.Fatalf("%s is not offered for %s", name, c.Name)
		}
		c = c.with(offered[i])
	}
	return c
}

func TestCodeCompilesAndOpensTheDatabaseAsMeasured(t *testing.T) {
	const always = "journal_mode=wal busy_timeout=5000 foreign_keys=1 "
	type test struct {
		winner Candidate
		// readers is how many of them report. Litepace lends its own as it sees fit.
		readers    int
		want, text string
	}
	tests := []test{
		{preset("recipe"), target.DefaultPool(), "synchronous=2 cache_size=-1048576 temp_store=2 mmap_size=0", ""},
		{preset("litepace"), 1, "synchronous=2 temp_store=1", ""},
		{changed(t, preset("litepace"), "durability=normal", "mmap=off", "cache=1 GiB"), 1, "synchronous=1 cache_size=-1048576 mmap_size=0", ""},
		{changed(t, Options{DatabaseSQL: true}.starts()[0], "durability=off", "readers=6", "mmap=on", "cache=2 MiB", "temp store=memory"),
			1, "synchronous=0 cache_size=-2048 temp_store=2 mmap_size=1073741824", "Readers: 6,"},
		{preset("litepace-native"), 1, "synchronous=2 mmap_size=0", "Engine: native.Engine(),"},
		{changed(t, preset("litepace-native"), "durability=normal", "mmap=on", "cache=1 GiB"),
			1, "synchronous=1 cache_size=-1048576 mmap_size=1073741824", "Engine: native.Engine(),"},
		{changed(t, preset("mattn"), "statements=cached"), target.DefaultPool(), "synchronous=2", "&_stmt_cache_size=256"},
	}
	for _, name := range Drivers[2:] {
		tests = append(tests, test{
			changed(t, preset(name), "durability=normal", "readers=1", "readers=3", "mmap=on", "cache=64 MiB", "checkpoint=4,000 pages", "temp store=file"),
			3, "synchronous=1 cache_size=-65536 temp_store=1 mmap_size=1073741824 wal_autocheckpoint=4000", "",
		})
	}
	for _, test := range tests {
		t.Run(test.winner.Family(), func(t *testing.T) {
			t.Parallel()
			o := Outcome{Winner: Entry{Candidate: test.winner}, Confirmation: results.Case{Durability: target.Full}}
			code, err := o.Code("main")
			if err != nil {
				t.Fatal(err)
			}
			line := always + test.want + " rows=1\n"
			want := "write " + line + strings.Repeat("read "+line, test.readers)
			if got := runCode(t, code, probes[test.winner.Family()], always+test.want); got != want {
				t.Errorf("got\n%swant\n%sfrom\n%s", got, want, code)
			}
			if !strings.Contains(strings.Join(strings.Fields(code), " "), test.text) {
				t.Errorf("%q is missing from\n%s", test.text, code)
			}
		})
	}
}

// runCode builds the code with its probes, and has it report the PRAGMAs that settings names.
func runCode(t *testing.T, code string, probes []string, settings string) string {
	dir := t.TempDir()
	program := filepath.Join(dir, "program")
	build := exec.CommandContext(t.Context(), "go", "build", "-ldflags=-s -w", "-o", program)
	write := func(name string, text []byte) {
		path := filepath.Join(dir, name+".go")
		if err := os.WriteFile(path, text, 0o666); err != nil {
			t.Fatal(err)
		}
		build.Args = append(build.Args, path)
	}
	write("open", []byte(code))
	for _, name := range append([]string{"report"}, probes...) {
		text, err := os.ReadFile(filepath.Join("testdata", "probes", name+".go"))
		if err != nil {
			t.Fatal(err)
		}
		write(name, text)
	}
	if output, err := build.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s\n%s", err, output, code)
	}

	// A relative path, with characters that mean something in a URI.
	const database = "my data #1?%41.db"
	run := exec.CommandContext(t.Context(), program, database)
	for setting := range strings.FieldsSeq(settings) {
		name, _, _ := strings.Cut(setting, "=")
		run.Args = append(run.Args, name)
	}
	run.Dir = dir
	output, err := run.CombinedOutput()
	if err != nil {
		t.Fatalf("%v\n%s\n%s", err, output, code)
	}
	if _, err := os.Stat(filepath.Join(dir, database)); err != nil {
		t.Error(err)
	}
	return string(output)
}
