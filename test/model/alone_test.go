package model

import "github.com/litepace/litepace"

func init() {
	alone = litepace.Alone
	required = append(required, aloneLabel)
}
