package main

import "os"

func main() {
	db := must(Open(ctx, os.Args[1]))
	write, read := must(db.Write.DB()), must(db.Read.DB())
	reportPool("write", write)
	reportPool("read", read)
	wantImmediate(write, read)
	check(db.Close())
}
