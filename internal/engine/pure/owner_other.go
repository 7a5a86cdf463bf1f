//go:build !unix

package pure

import (
	"io/fs"
	"os"
)

func giveToOwner(*os.File, fs.FileInfo) {}
