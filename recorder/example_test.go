package recorder_test

import (
	"context"
	"log"

	"github.com/litepace/litepace"
	"github.com/litepace/litepace/recorder"
)

func Example() {
	var recording recorder.Recorder
	db, err := litepace.Open(context.Background(), "shop.db", litepace.Options{Trace: recording.Trace})
	if err != nil {
		log.Fatal(err)
	}
	defer db.Close()

	// Serve requests for a while, and then:
	if err := recording.WriteFile("shop.toml", "shop.db"); err != nil {
		log.Print(err)
	}
}
