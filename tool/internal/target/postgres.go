package target

// Endpoint says how a worker reaches its schema on a PostgreSQL server. It may
// hold a password, so it travels on the worker's standard input and nowhere else.
type Endpoint struct {
	URL    string
	Schema string
	// Proxy, if set, is the address to dial in place of the URL's.
	Proxy string
}
