package doctor

import (
	"fmt"
	"slices"
	"strings"

	"github.com/litepace/litepace/tool/internal/advise/needs"
	"github.com/litepace/litepace/tool/internal/cli/display"
	"github.com/litepace/litepace/tool/internal/sqlite/schema"
)

// This file holds the checks of whether the schema, and the workload's statements, compile on Litepace.

func (e *exam) loadUses() (err error) {
	if e.usesLoaded {
		return nil
	}
	objects := slices.Clone(e.schema.Objects)
	for _, s := range e.Statements {
		objects = append(objects, schema.Object{Type: needs.Statement, Name: s.Origin, SQL: s.SQL})
	}
	e.uses, err = needs.Find(e.conn.GetInterrupt(), objects)
	e.usesLoaded = true
	return err
}

// eachUse adds a finding for each use of a kind that the default engine does not serve.
func (e *exam) eachUse(describe func(needs.Use) Finding, kinds ...needs.Kind) error {
	if err := e.loadUses(); err != nil {
		return err
	}
	for _, use := range e.uses {
		if slices.Contains(kinds, use.Kind) && (use.Missing || use.Kind == needs.QuotedText) {
			f := describe(use)
			f.Table, f.Problem = use.Table, describeObject(use.Object)+" "+f.Problem
			e.add(f)
		}
	}
	return nil
}

func describeObject(o schema.Object) string {
	if o.Type == needs.Statement {
		return o.Name
	}
	return o.Type + " " + quote(o.Name)
}

func describeNeed(n needs.Need) string {
	if n.Kind == needs.Module && strings.HasPrefix(n.Name, "fts") {
		return fmt.Sprintf("the module %s (%s)", n.Name, strings.ToUpper(n.Name[:min(len(n.Name), len("fts4"))]))
	}
	return fmt.Sprintf("the %s %s", n.Kind, n.Name)
}

func (e *exam) missingModules() error {
	return e.eachUse(func(use needs.Use) Finding {
		f := Finding{
			Problem: "needs " + describeNeed(use.Need),
			Remedy: "Neither engine has it, and Litepace loads no extensions. With a program that has it, " +
				"move the data to an ordinary, FTS5 or vec1 table, and drop the old one.",
		}
		if _, has := use.OnC(); has {
			f.Remedy = "Use the C engine, which has it: Options{Engine: native.Engine()}. " +
				"To stay without cgo, copy the text to an FTS5 table and drop the old one."
		} else if use.Kind == needs.Tokenizer {
			f.Remedy = "Neither engine has it. With a program that has it, make the table again with unicode61, ascii, porter or trigram."
		}
		return f
	}, needs.Module, needs.Tokenizer)
}

func (e *exam) missingCollations() error {
	return e.eachUse(func(use needs.Use) Finding {
		return Finding{
			Problem: "needs " + describeNeed(use.Need),
			Remedy:  "On either engine, define it in Options.OnConnect with Conn.DefineCollation. It must give exactly the order that it gave before.",
		}
	}, needs.Collation)
}

func (e *exam) missingFunctions() error {
	return e.eachUse(func(use needs.Use) Finding {
		f := Finding{
			Problem: "needs " + describeNeed(use.Need),
			Remedy:  "On either engine, define it in Options.OnConnect with Conn.Define, or Conn.DefineAggregate for an aggregate.",
		}
		if use.Type != needs.Statement {
			f.Remedy += " An index or a generated column needs it marked Deterministic. The rest of a schema needs that or Innocuous."
		}
		return f
	}, needs.Function)
}

func (e *exam) quotedText() error {
	return e.eachUse(func(use needs.Use) Finding {
		f := Finding{
			Problem: fmt.Sprintf(`has text in double quotes, such as "%s"`, use.Need.Name),
			Remedy:  "Write 'text' in single quotes in your queries and migrations, or use the stdlib driver, which accepts both.",
		}
		if use.Type != needs.Statement {
			f.Remedy += " What is already stored works on both engines."
		}
		return f
	}, needs.QuotedText)
}

func (e *exam) brokenObjects() error {
	return e.eachUse(func(use needs.Use) Finding {
		return Finding{
			Problem: "does not compile: " + use.Need.Name,
			Remedy:  "No engine or setting mends this. Create what it refers to, correct it, or drop it.",
		}
	}, needs.Repair)
}

// engines says what each engine lacks of what the other has, and which build tags the C engine needs.
func (e *exam) engines() (notes []EngineNote) {
	for _, use := range e.uses {
		note := EngineNote{Engine: CEngine, Feature: describeNeed(use.Need)}
		tag, onC := use.OnC()
		switch {
		case use.Missing && onC:
			note.Engine = CgoFreeEngine
		case use.Missing || onC && tag == "":
			continue
		}
		note.BuildTag = tag
		i := slices.IndexFunc(notes, func(n EngineNote) bool { return n.Feature == note.Feature })
		if i < 0 {
			i, notes = len(notes), append(notes, note)
		}
		notes[i].UsedBy = append(notes[i].UsedBy, describeObject(use.Object))
	}
	return notes
}

// engineAdvice returns a sentence for each note, after one that says which engine to choose.
func (r *Report) engineAdvice() (choice string, details []string) {
	lacks := map[string]bool{}
	var tags []string
	for _, note := range r.Engines {
		detail := fmt.Sprintf("The %s engine lacks %s", note.Engine, note.Feature)
		if note.BuildTag != "" {
			detail = fmt.Sprintf("The C engine needs the tag %s for %s", note.BuildTag, note.Feature)
			tags = append(tags, note.BuildTag)
		} else {
			lacks[note.Engine] = true
		}
		details = append(details, detail+": "+display.List(note.UsedBy))
	}
	slices.Sort(tags)
	c := "the C engine"
	if len(tags) > 0 {
		c += ", built with -tags " + strings.Join(slices.Compact(tags), ",")
	}
	switch {
	case lacks[CEngine] && lacks[CgoFreeEngine]:
		return "Neither engine has all that this file uses. On the C engine, Options.OnConnect can define a function or collation that it lacks.", details
	case lacks[CEngine]:
		return "Use the cgo-free engine, which is the default.", details
	case lacks[CgoFreeEngine]:
		return "Use " + c + ".", details
	}
	return "Use the cgo-free engine, which is the default, or " + c + ".", details
}

// needsTheApplication reports whether s fails here for want of a function, collation or module.
func (e *exam) needsTheApplication(s Statement) bool {
	return slices.ContainsFunc(e.uses, func(use needs.Use) bool {
		return use.Type == needs.Statement && use.SQL == s.SQL && use.Missing && use.Kind != needs.Repair
	})
}
