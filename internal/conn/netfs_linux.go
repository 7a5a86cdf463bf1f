package conn

import "syscall"

// The magic numbers are those of statfs(2). FUSE is left out: it serves local disks too.
var networkFileSystems = map[uint32]string{
	0x6969:     "NFS",
	0x517b:     "SMB",
	0xfe534d42: "SMB2",
	0xff534d42: "CIFS",
	0x01021997: "9P",
	0x5346414f: "AFS",
	0x6b414653: "AFS",
	0x73757245: "Coda",
	0x00c36400: "Ceph",
	0x0bd00bd0: "Lustre",
	0x01161970: "GFS2",
	0x7461636f: "OCFS2",
}

// NetworkFileSystem names the file system of path if it is a network one.
func NetworkFileSystem(path string) string {
	var info syscall.Statfs_t
	if syscall.Statfs(existing(path), &info) != nil {
		return ""
	}
	return networkFileSystems[uint32(info.Type)]
}
