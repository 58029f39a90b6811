package harness

import (
	"time"

	"github.com/prometheus/procfs"
)

// Usage is what a process has cost since it started. Measuring it needs Linux.
type Usage struct {
	CPU time.Duration
	// PeakMiB is the most memory that it has had resident.
	PeakMiB float64
	// AnonymousMiB is resident now and backed by no file.
	AnonymousMiB float64
	// Descriptors are those open now.
	Descriptors int
}

// Usage measures the running process.
func (p *Program) Usage() Usage {
	p.rig.T.Helper()
	process, err := procfs.NewProc(p.Pid())
	p.rig.Must(err)
	stat, err := process.Stat()
	p.rig.Must(err)
	descriptors, err := process.FileDescriptorsLen()
	p.rig.Must(err)
	status, err := process.NewStatus()
	p.rig.Must(err)
	return Usage{
		CPU: time.Duration(stat.CPUTime() * float64(time.Second)), Descriptors: descriptors,
		PeakMiB: peakMiB(p.Pid()), AnonymousMiB: float64(status.RssAnon) / (1 << 20),
	}
}

// MeasureOnce is Once, and gives the run's CPU and peak memory.
func (p *Program) MeasureOnce(args ...string) Usage {
	p.rig.T.Helper()
	return p.StartOnce(args...).Measure()
}

// Measure is Succeed, and gives the run's CPU and peak memory.
func (p *Program) Measure() Usage {
	p.rig.T.Helper()
	usage := p.MeasureToEnd()
	p.Succeed()
	return usage
}

// MeasureToEnd is Measure for any exit status. It samples
// the peak while the process lives, since the one that wait(2) reports
// includes the memory of the parent that forked it.
func (p *Program) MeasureToEnd() (usage Usage) {
	p.rig.T.Helper()
	for deadline := time.Now().Add(p.rig.Patience); p.Running() && time.Now().Before(deadline); time.Sleep(5 * time.Millisecond) {
		usage.PeakMiB = max(usage.PeakMiB, peakMiB(p.Pid()))
	}
	_ = p.Wait()
	if usage.PeakMiB == 0 {
		p.rig.T.Fatalf("cannot read the memory of %s from /proc", p.Name)
	}
	usage.CPU = p.process.ProcessState.UserTime() + p.process.ProcessState.SystemTime()
	return usage
}

// peakMiB gives 0 for a process that has ended.
func peakMiB(pid int) float64 {
	process, err := procfs.NewProc(pid)
	if err != nil {
		return 0
	}
	status, _ := process.NewStatus()
	return float64(status.VmHWM) / (1 << 20)
}
