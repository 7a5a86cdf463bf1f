package model

import (
	"database/sql"

	"github.com/litepace/litepace"
	"github.com/litepace/litepace/stdlib"
)

func init() {
	openStandIn = openThroughStdlib
	required = append(required, standInLabel)
}

// openThroughStdlib gives the other calls the database beneath, so that both kinds meet at one writer.
func openThroughStdlib(path string, options litepace.Options) (*sql.DB, *litepace.DB, error) {
	connector, err := (&stdlib.Driver{Options: options}).OpenConnector(path + "?_fk=1&_txlock=immediate")
	if err != nil {
		return nil, nil, err
	}
	std := sql.OpenDB(connector)
	const untilShared = 56 // the first statements of a database run on a plain connection
	for range untilShared {
		if err := std.QueryRow("SELECT 1").Scan(new(int)); err != nil {
			return nil, nil, err
		}
	}
	db, err := stdlib.DB(std)
	return std, db, err
}
