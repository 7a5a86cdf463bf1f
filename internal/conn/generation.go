package conn

// What we know of a statement, such as whether it writes or what it drops, comes from compiling it,
// and holds for that schema alone. SQLite compiles against the last schema that it read, however
// old, and then again inside step, where nobody looks. So each statement belongs to one generation
// of the schema, and runs only in that.

// readSchema is the cheapest statement that makes SQLite take its snapshot and read a changed schema.
const readSchema = "SELECT 1 FROM sqlite_schema LIMIT 0"

// SyncSchema fixes what the open transaction sees, and forgets the statements of older schemas.
func (c *Conn) SyncSchema() error {
	// A Plain connection passes no verdicts, and its snapshot must wait for its user's first statement.
	if c.schemaKnown || (c.role == settingUp || c.role == Plain) && !c.broken {
		return nil
	}
	if err := c.runControl(readSchema); err != nil {
		return err
	}
	// Whatever outdates a statement outdates this one too.
	if generation := c.control[readSchema].Compiles(); generation != c.generation {
		c.generation = generation
		c.emptyCache()
	}
	c.schemaKnown = c.InTransaction()
	return nil
}

// SchemaGeneration is the same for as long as the schema is.
func (c *Conn) SchemaGeneration() (int, error) {
	err := c.SyncSchema()
	return c.generation, err
}

// renew returns the statement to run in place of s, which may have been compiled before its
// transaction began. It finishes s unless it returns it.
func (s *Stmt) renew() (*Stmt, error) {
	c := s.c
	err := c.SyncSchema()
	if err == nil && (s.generation == c.generation || s.pragma) { // a pragma may have taken effect already
		return s, nil
	}
	if _ = s.Finish(); err != nil { // it has not run
		return nil, err
	}
	return c.Prepare(s.script)
}
