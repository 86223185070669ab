package testbed

import (
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
)

// Path returns the absolute path of a file, given from the root of the repository.
func Path(name string) string {
	_, self, _, _ := runtime.Caller(0)
	return filepath.Join(filepath.Dir(self), "..", "..", "..", name)
}

// Tool returns the path of a program that `make tools` installs, unless the folder in TOOLS_FIRST has one too.
func Tool(name string) string {
	if first := os.Getenv("TOOLS_FIRST"); first != "" {
		if path, err := exec.LookPath(filepath.Join(first, name)); err == nil {
			return path
		}
	}
	return Path(".tools/bin/" + name)
}

func checkTools() error {
	if _, err := os.Stat(Path(".tools/installed")); err != nil {
		return fmt.Errorf("the test tools are missing: run `make tools`, or leave these tests out with -short: %w", err)
	}
	return nil
}

func buildBinaries(dir string) error {
	// Under the race detector, the programs get it too.
	info, _ := debug.ReadBuildInfo()
	race := slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"})
	build := exec.Command("go", "build", fmt.Sprint("-race=", race), "-ldflags=-s -w", "-o", dir+string(filepath.Separator), "./cmd/...")
	build.Dir = Path(".")
	if output, err := build.CombinedOutput(); err != nil {
		return fmt.Errorf("build the binaries: %w\n%s", err, output)
	}
	return nil
}

// noteSources lists the repository's folders. `go test` notes that, and so runs the tests again when a file changes
// that only a child process reads.
func noteSources() error {
	root := Path(".")
	folders, err := os.ReadDir(root)
	if err != nil {
		return err
	}
	for _, folder := range folders {
		if strings.HasPrefix(folder.Name(), ".") {
			continue
		}
		visit := func(_ string, _ fs.DirEntry, err error) error { return err }
		if err := filepath.WalkDir(filepath.Join(root, folder.Name()), visit); err != nil {
			return err
		}
	}
	return nil
}
