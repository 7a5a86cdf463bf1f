package main

import "os"

func main() {
	db := must(Open(ctx, os.Args[1]))
	reportPool("write", db.Write)
	reportPool("read", db.Read)
	wantImmediate(db.Write, db.Read)
	check(db.Close())
}
