package conn

import (
	"errors"
	"slices"
	"strings"

	"github.com/litepace/litepace/internal/dberr"
	"github.com/litepace/litepace/internal/sqltext"
)

// The statement cache keeps the statements used last. Longer SQL is compiled for each use.
const (
	cachedStatements = 256
	cachedSQLBytes   = 16 << 10
)

// Prepare compiles the first statement of query, or takes it from the cache.
// The statement is the caller's until [Stmt.Finish].
func (c *Conn) Prepare(query string) (*Stmt, error) {
	// Outside a transaction nothing can be settled yet, and renew has the last word.
	if !c.schemaKnown && c.InTransaction() {
		if err := c.SyncSchema(); err != nil {
			return nil, err
		}
	}
	s := c.cache[query]
	if s != nil && !s.busy {
		c.activity.Hits.Add(1)
		return c.checkOut(s), nil
	}
	c.activity.Misses.Add(1)
	if strings.IndexByte(query, 0) >= 0 {
		return nil, dberr.New(dberr.Misuse, "", "SQL contains a NUL byte; pass such text as an argument")
	}
	cacheable := s == nil && len(query) <= cachedSQLBytes
	if cacheable {
		query = strings.Clone(query) // it may be a piece of something large
	}
	s, err := c.compile(query)
	if err != nil {
		return nil, err
	}
	if cacheable && !s.pragma && !s.schema {
		c.evictIfFull()
		c.cache[query], s.cached = s, true
	}
	return c.checkOut(s), nil
}

func (c *Conn) checkOut(s *Stmt) *Stmt {
	c.uses++
	c.activity.Set(&s.SQL)
	s.busy, s.lastUse = true, c.uses
	c.inUse = append(c.inUse, s)
	return s
}

func (c *Conn) checkIn(s *Stmt) {
	s.busy = false
	if s.schema || s.pragma || s.savepoint || s.control != "" {
		c.schemaKnown = false
	}
	if last := len(c.inUse) - 1; c.inUse[last] == s {
		c.inUse = c.inUse[:last]
	} else {
		c.inUse = slices.DeleteFunc(c.inUse, func(other *Stmt) bool { return other == s })
	}
	if !s.cached {
		c.finalize(s.raw)
	}
}

// FinishAll finishes the statements that a departing user left open.
func (c *Conn) FinishAll() {
	for len(c.inUse) > 0 {
		_ = c.inUse[0].Finish() // nobody is left to hear it
	}
}

func (c *Conn) evictIfFull() {
	if len(c.cache) < cachedStatements {
		return
	}
	var oldest *Stmt
	var key string
	for query, s := range c.cache {
		if oldest == nil || s.lastUse < oldest.lastUse {
			oldest, key = s, query
		}
	}
	c.evict(key)
}

func (c *Conn) emptyCache() {
	for query := range c.cache {
		c.evict(query)
	}
}

func (c *Conn) evict(query string) {
	s := c.cache[query]
	delete(c.cache, query)
	if s.cached = false; !s.busy {
		c.finalize(s.raw)
	}
}

// compile hands SQLite one statement at a time: an engine copies all the text
// that it is given, which would make a long script quadratic.
func (c *Conn) compile(script string) (s *Stmt, err error) {
	if c.broken {
		return nil, errBroken(script)
	}
	if err := c.SyncSchema(); err != nil {
		return nil, err
	}
	s = &Stmt{c: c, script: script, generation: c.generation}
	script = script[sqltext.Start(script):]
	var tail string
	for end := sqltext.AfterSemicolon(script, 0); ; end = sqltext.AfterSemicolon(script, 2*end) {
		if sqltext.KeyAt(script[:end]) >= 0 {
			return nil, dberr.New(dberr.Auth, script[:end], "this SQLite has no encryption, so a key would protect nothing; use an encrypted disk")
		}
		if c.role == Plain && sqltext.First(script).Is("pragma") {
			s.raw, err = c.compilePragma(s, script[:end])
			s.SQL = script[:end]
			break
		}
		s.traits = traits{}
		s.raw, tail, err = c.raw.Prepare(script[:end], authorizer{c, &s.traits, script[:end]}.authorize)
		s.SQL = script[:end-len(tail)]
		// The semicolons in a trigger's body do not end it.
		if err == nil || end == len(script) || !strings.HasSuffix(err.Error(), "incomplete input") {
			break
		}
	}
	switch err = c.translate(s.SQL, err); {
	case s.refusal != "" && dberr.CodeOf(err) == dberr.Auth:
		return nil, dberr.New(dberr.Auth, s.SQL, "%s", s.refusal)
	case err != nil:
		return nil, err
	case s.raw == nil: // only comments
		return s, nil
	}
	if rest := script[len(s.SQL):]; !sqltext.Empty(rest) {
		s.rest = rest
	}
	if c.role == Plain && s.pragma && c.needsVacuum(s.SQL) {
		s.rest = "VACUUM;" + s.rest
	}
	s.params = describeParams(s.raw.Params())
	if s.misquoted = c.refuseQuotedText(s); c.broken || c.stopped() {
		err = s.misquoted
	}
	if err == nil {
		err = s.complete()
	}
	if err != nil {
		c.finalize(s.raw)
		return nil, err
	}
	return s, nil
}

// refuseQuotedText keeps a mistyped "column" from becoming text. SQLite has one switch
// for that, which must stay on for the views, triggers and checks of older files.
func (c *Conn) refuseQuotedText(s *Stmt) error {
	if s.pragma || c.role == Plain {
		return nil
	}
	strict := sqltext.OnlyNames(s.SQL)
	if strict == s.SQL {
		return nil
	}
	twin, _, err := c.raw.Prepare(strict, nil)
	c.finalize(twin)
	if err = c.translate(s.SQL, err); err == nil || c.broken || c.stopped() {
		return err
	}
	if failure, ok := errors.AsType[*dberr.Error](err); ok && strings.HasPrefix(failure.Message, "no such column: ") {
		name := strings.TrimPrefix(failure.Message, "no such column: ")
		failure.Message = `no such column: "` + name + `" - should this be a string literal in single-quotes?`
	}
	return err
}
