package servers

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"
)

// Server is one broker or engine. Its pid file is locked for as long as it
// runs, so a stale file never names somebody else's process.
type Server struct {
	Name string
	// Address is the HOST:PORT that clients use.
	Address string
	// Dir holds its configuration and data.
	Dir string

	// command fetches and configures what is missing, and gives the command to run.
	command func(context.Context) (*exec.Cmd, error)
	ready   func(context.Context) error
}

// Log is the file that holds the server's own log.
func (s *Server) Log() string { return filepath.Join(s.Dir, "server.log") }

func (s *Server) pidFile() string { return filepath.Join(s.Dir, "pid") }

// Start runs the server on the data it had, unless it runs already, and waits until it answers.
func (s *Server) Start(ctx context.Context) error {
	if s.pid() == 0 {
		if err := s.launch(ctx); err != nil {
			return fmt.Errorf("%s: %w", s.Name, err)
		}
	}
	ctx, cancel := context.WithTimeout(ctx, 4*time.Minute)
	defer cancel()
	for {
		err := s.ready(ctx)
		switch {
		case err == nil:
			return nil
		case s.pid() == 0 || ctx.Err() != nil:
			log, _ := os.ReadFile(s.Log())
			return fmt.Errorf("%s did not start (%w); %s ends:\n%s", s.Name, err, s.Log(), log[max(0, len(log)-3000):])
		}
		time.Sleep(200 * time.Millisecond)
	}
}

func (s *Server) launch(ctx context.Context) error {
	if s.Listening() {
		return fmt.Errorf("another program listens on %s; choose other ports, for example PORTS=19000", s.Address)
	}
	if err := os.MkdirAll(s.Dir, 0o755); err != nil {
		return err
	}
	command, err := s.command(ctx)
	if err != nil {
		return err
	}
	log, err := os.OpenFile(s.Log(), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o644)
	if err != nil {
		return err
	}
	defer log.Close()
	pidFile, err := lock(s.pidFile(), syscall.LOCK_EX)
	if err != nil {
		return err
	}
	defer pidFile.Close()
	command.Dir, command.Stdout, command.Stderr, command.ExtraFiles = s.Dir, log, log, []*os.File{pidFile}
	if command.SysProcAttr == nil {
		command.SysProcAttr = &syscall.SysProcAttr{}
	}
	command.SysProcAttr.Setsid = true
	if err := command.Start(); err != nil {
		return err
	}
	go func() { _ = command.Wait() }()
	return os.WriteFile(s.pidFile(), []byte(strconv.Itoa(command.Process.Pid)), 0o644)
}

// Kill ends the server as a crash would, and keeps its data.
func (s *Server) Kill() error {
	pid := s.pid()
	if pid == 0 {
		return nil
	}
	if err := syscall.Kill(-pid, syscall.SIGKILL); err != nil {
		return fmt.Errorf("stop %s: %w", s.Name, err)
	}
	for deadline := time.Now().Add(time.Minute); s.pid() != 0 || s.Listening(); time.Sleep(50 * time.Millisecond) {
		if time.Now().After(deadline) {
			return fmt.Errorf("%s (pid %d) does not end", s.Name, pid)
		}
	}
	return nil
}

// pid gives 0 unless the server runs.
func (s *Server) pid() int {
	file, err := lock(s.pidFile(), syscall.LOCK_SH|syscall.LOCK_NB)
	if err == nil {
		_ = file.Close()
	}
	if !errors.Is(err, syscall.EWOULDBLOCK) {
		return 0
	}
	text, _ := os.ReadFile(s.pidFile())
	pid, _ := strconv.Atoi(strings.TrimSpace(string(text)))
	return pid
}

// Listening says whether anything accepts connections at its address.
func (s *Server) Listening() bool {
	connection, err := net.DialTimeout("tcp", s.Address, time.Second)
	if err == nil {
		_ = connection.Close()
	}
	return err == nil
}

func lock(path string, how int) (*os.File, error) {
	file, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE, 0o644)
	if err != nil {
		return nil, err
	}
	if err := syscall.Flock(int(file.Fd()), how); err != nil {
		_ = file.Close()
		return nil, err
	}
	return file, nil
}

func writeFiles(dir string, files map[string]string) error {
	for name, text := range files {
		path := filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			return err
		}
		if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
			return err
		}
	}
	return nil
}
