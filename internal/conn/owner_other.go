//go:build !unix

package conn

import (
	"io/fs"
	"os"
)

func giveToOwner(*os.File, fs.FileInfo) {}
