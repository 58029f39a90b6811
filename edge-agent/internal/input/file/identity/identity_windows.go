package identity

import (
	"io/fs"
	"math"
	"os"
	"time"

	"golang.org/x/sys/windows"
)

// Stat describes the file that path leads to, through any links.
func Stat(path string) (Info, error) {
	info, err := os.Stat(path)
	if err != nil {
		return Info{}, err
	}
	return identify(info, path, nil)
}

// Lstat is Stat, but describes a link at the end of path rather than its target.
func Lstat(path string) (Info, error) {
	info, err := os.Lstat(path)
	if err != nil {
		return Info{}, err
	}
	return identify(info, path, nil)
}

// Of describes an open file.
func Of(file *os.File) (Info, error) {
	info, err := file.Stat()
	if err != nil {
		return Info{}, err
	}
	return identify(info, file.Name(), file)
}

func identify(info fs.FileInfo, path string, file *os.File) (Info, error) {
	result := Info{Size: info.Size(), ModTime: info.ModTime().UnixNano(), Mode: info.Mode().Type()}
	if info.Mode()&fs.ModeSymlink != 0 {
		return result, nil
	}
	if file == nil {
		opened, err := open(path, 0)
		if err != nil {
			return Info{}, err
		}
		file = opened
		defer func() { _ = file.Close() }()
	}
	var data windows.ByHandleFileInformation
	err := windows.GetFileInformationByHandle(windows.Handle(file.Fd()), &data)
	result.ID = ID{Device: uint64(data.VolumeSerialNumber), Inode: uint64(data.FileIndexHigh)<<32 | uint64(data.FileIndexLow)}
	result.Deleted = data.NumberOfLinks == 0
	return result, err
}

// Open opens for reading, and leaves others free to rename and delete.
func Open(path string) (*os.File, error) { return open(path, windows.GENERIC_READ) }

func open(path string, access uint32) (*os.File, error) {
	name, err := windows.UTF16PtrFromString(path)
	if err != nil {
		return nil, err
	}
	const share = windows.FILE_SHARE_READ | windows.FILE_SHARE_WRITE | windows.FILE_SHARE_DELETE
	handle, err := windows.CreateFile(name, access, share, nil, windows.OPEN_EXISTING, windows.FILE_FLAG_BACKUP_SEMANTICS, 0)
	if err != nil {
		return nil, &fs.PathError{Op: "open", Path: path, Err: err}
	}
	return os.NewFile(uintptr(handle), path), nil
}

// SkipHole gives offset: holes are read as zeros.
func SkipHole(_ *os.File, offset int64) int64 { return offset }

// MaxOpenFiles is as good as unlimited on Windows.
func MaxOpenFiles() int { return math.MaxInt32 }

// Birth is 0: a file index already counts its reuses.
func Birth(*os.File) int64 { return 0 }

// HasNoWriter is false, as the system does not tell.
func HasNoWriter(*os.File) bool { return false }

// Boot is the minute in which the host started.
func Boot() string {
	return time.Now().Add(-windows.DurationSinceBoot()).UTC().Round(time.Minute).String()
}

// Machine is empty: the host is known by its name alone.
func Machine() string { return "" }

// Vet accepts every link, since making one takes a privilege.
func Vet(*os.File, string, uint32) (uint32, error) { return 0, nil }
